import { existsSync } from 'node:fs';
import { Failure } from '../../contracts/failure.ts';
import { type ExportVerdict, verifyExport } from '../../journal/export-proof.ts';
import { damage } from '../../journal/verify.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print } from '../cli/output.ts';
import { proofBeside } from './journal-proof.ts';

/** What the reader knows from elsewhere than the export. */
interface Anchors {
  key?: string;
  root?: string;
}

export async function reportExport(file: string, options: CommonOptions & Anchors & { proof?: string }): Promise<void> {
  const { proof = proofBeside(file) } = options;
  if (!existsSync(file)) throw new Failure(`There is no export at ${file}. Check the path.`);
  if (!existsSync(proof)) {
    throw new Failure(
      `There is no proof at ${proof}. "postern journal export --out FILE" writes one beside a JSON Lines export. ` +
        'If it is elsewhere, name it with --proof.',
    );
  }
  const verdict = anchored(await verifyExport(file, proof), options);
  if (!verdict.ok) {
    print(options, verdict, `The export cannot be trusted. ${verdict.problem}`);
    process.exitCode = 1;
    return;
  }
  const { entries, size, root, instanceId, key } = verdict;
  const [complete, trusted] = [entries === size, options.key !== undefined || options.root !== undefined];
  print(
    options,
    { ...verdict, complete, anchored: trusted },
    `The export is intact: ${entries} of the ${size} entries of ${instanceId}, root ${root}, signed with the key ${key}.`,
    ...(complete ? [] : ['It is a selection: nothing shows that it has every entry that matched its filter.']),
    ...(trusted
      ? []
      : ['Anyone can sign with a key of their own. Give --key or --root, from a source that you trust.']),
  );
}

function anchored(verdict: ExportVerdict, anchors: Anchors): ExportVerdict {
  if (!verdict.ok) return verdict;
  const wrong = (['key', 'root'] as const).find((name) => (anchors[name] ?? verdict[name]) !== verdict[name]);
  return wrong
    ? damage(null, `Its ${wrong} is ${verdict[wrong]}, which is not the one given with --${wrong}.`)
    : verdict;
}
