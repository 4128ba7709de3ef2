/*
 * What proves an export of entries. It is JSON Lines: a `ProofHeader`, then an `Omission` for each run of entries that
 * the export leaves out, in order. The exported lines and those hashes together make up the signed root.
 */
import { closeSync, openSync, readSync } from 'node:fs';
import { z } from 'zod';
import { JoinRequest } from '../contracts/agent-asks.ts';
import { Failure } from '../contracts/failure.ts';
import { Hash } from '../contracts/witness.ts';
import { openHead } from './checkpoint.ts';
import { appendLeaf, appendSubtree, EMPTY_FRONTIER, leafHash, rootOf, type Subtrees, tilesBetween } from './merkle.ts';
import { type Damage, damage } from './verify.ts';

const READ_BYTES = 1024 * 1024;
/** Longer than any entry, and short enough to hold. */
const MAX_LINE_BYTES = 256 * 1024 * 1024;

export const ProofHeader = z.object({ instanceId: z.string(), key: JoinRequest.shape.publicKey, signed: z.string() });
export type ProofHeader = z.infer<typeof ProofHeader>;

/** The hashes of the subtrees that cover the entries `first` to `last`. */
const Omission = z.object({ first: z.int().min(1), last: z.int(), hashes: z.array(Hash) });

/** The line for the entries `first` to `last`, or nothing if there are none. */
export function omissionLine(subtrees: Subtrees, first: number, last: number): string {
  const hashes = tilesBetween(first - 1, last).map(({ end, height }) => subtrees(end, height).toString('hex'));
  return hashes.length === 0 ? '' : `${JSON.stringify({ first, last, hashes })}\n`;
}

/** `entries` of the journal's `size` are in the export. `key` is the `x` of the key that signed `root`. */
export type ExportVerdict =
  | { ok: true; entries: number; size: number; root: string; instanceId: string; key: string }
  | Damage;

/** Checks an export against its proof, in bounded memory. Whether the key is the instance's is for the caller to know. */
export async function verifyExport(file: string, proofFile: string): Promise<ExportVerdict> {
  const [lines, proof] = [linesOf(file), linesOf(proofFile)];
  const nextOf = <Value>(schema: z.ZodType<Value>): Value | undefined => {
    const { value } = proof.next();
    try {
      return value ? schema.parse(JSON.parse(value.toString())) : undefined;
    } catch {
      throw new Failure(`${proofFile} is damaged, or is not the proof of an export. Export again.`);
    }
  };
  try {
    const header = nextOf(ProofHeader);
    const head = header && (await openHead(header.signed, header.instanceId, header.key));
    if (!head) return damage(null, 'The checkpoint in the proof is not signed with the key that the proof names.');

    let [frontier, entries, omission] = [EMPTY_FRONTIER, 0, nextOf(Omission)];
    while (frontier.size < head.size) {
      const seq = frontier.size + 1;
      if (omission?.first === seq) {
        for (const [i, { height }] of tilesBetween(frontier.size, omission.last).entries()) {
          frontier = appendSubtree(frontier, Buffer.from(omission.hashes[i] ?? '', 'hex'), height).frontier;
        }
        omission = nextOf(Omission);
        continue;
      }
      const { value: line } = lines.next();
      if (!line?.toString('latin1', 0, 32).startsWith(`{"seq":${seq},`)) {
        return damage(seq, `Entry ${seq} is missing from the export, or out of order.`);
      }
      frontier = appendLeaf(frontier, leafHash(line)).frontier;
      entries++;
    }
    if (!lines.next().done) return damage(null, 'The export has lines that its proof does not cover.');
    if (frontier.size !== head.size || rootOf(frontier).toString('hex') !== head.root) {
      return damage(null, 'The entries do not hash to the signed root: they or the proof were changed.');
    }
    return { ok: true, entries, ...head, instanceId: header.instanceId, key: header.key.x };
  } finally {
    lines.return();
    proof.return();
  }
}

/** The exact bytes of each line, on demand, since two files are read in step. */
function* linesOf(file: string): Generator<Buffer, void> {
  const descriptor = openSync(file, 'r');
  try {
    let pieces: Buffer[] = [];
    for (;;) {
      const space = Buffer.allocUnsafe(READ_BYTES);
      let rest = space.subarray(0, readSync(descriptor, space));
      if (rest.length === 0) break;
      for (let end = rest.indexOf('\n'); end !== -1; rest = rest.subarray(end + 1), end = rest.indexOf('\n')) {
        yield Buffer.concat([...pieces, rest.subarray(0, end)]);
        pieces = [];
      }
      if (pieces.push(rest) * READ_BYTES > MAX_LINE_BYTES)
        throw new Failure(`${file} is not JSON Lines. Check the path.`);
    }
    if (pieces.some(({ length }) => length > 0)) yield Buffer.concat(pieces);
  } finally {
    closeSync(descriptor);
  }
}
