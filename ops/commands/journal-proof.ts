import { closeSync, openSync, writeFileSync } from 'node:fs';
import type { Enrolment } from '../../instance-agent/link/enrolment.ts';
import { headOf, signHead } from '../../journal/checkpoint.ts';
import { omissionLine } from '../../journal/export-proof.ts';
import type { StoredTree } from '../../journal/stored-tree.ts';

export interface ProofWriter {
  /** Call it for each exported entry, in order. */
  include(seq: number): void;
  end(): void;
}

/** Where the proof of an export is, unless `--proof` says otherwise. */
export function proofBeside(exportFile: string): string {
  return `${exportFile}.proof`;
}

/** Begins the proof of an export from the journal's first `size` entries. */
export async function beginProof(
  file: string,
  tree: StoredTree,
  size: number,
  signer: Enrolment,
): Promise<ProofWriter> {
  const { kty, crv, x } = signer.privateKey;
  const signed = await signHead(headOf(tree.headAt(size)), signer);
  const descriptor = openSync(file, 'w', 0o600);
  writeFileSync(descriptor, `${JSON.stringify({ instanceId: signer.instanceId, key: { kty, crv, x }, signed })}\n`);
  let next = 1;
  const include = (seq: number): void => {
    if (seq > next) writeFileSync(descriptor, omissionLine(tree.subtrees, next, seq - 1));
    next = seq + 1;
  };
  return {
    include,
    end() {
      include(size + 1);
      closeSync(descriptor);
    },
  };
}
