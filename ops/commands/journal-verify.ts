import { describeGap } from '../../contracts/witness.ts';
import { type Verification, verifyInstance } from '../../instance-agent/witness/verification.ts';
import { entriesAre } from '../../journal/verify.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print, timeOrNever } from '../cli/output.ts';
import { instanceFolder } from './data-folder.ts';
import { withProgress } from './journal-progress.ts';

export async function reportVerdict(options: CommonOptions & { requireWitness?: true }): Promise<void> {
  const dir = instanceFolder(options);
  const found = await withProgress('Verifying', (onProgress) => verifyInstance(dir, onProgress));
  const gaps = found.gaps.map((gap) => `There is a gap. ${describeGap(gap)}`);
  print(options, found, ...(found.ok ? describeIntact(found) : describeDamage(found, dir)), ...gaps);
  if (!found.ok || (options.requireWitness && !found.witness.reached)) process.exitCode = 1;
}

function describeIntact({ entries, root, unwitnessed, witness }: Verification & { ok: true }): string[] {
  const count = `${entries === 1 ? '1 entry' : `${entries} entries`}, root ${root}`;
  if (!witness.reached) {
    return [
      `The journal is intact as far as this machine can tell: ${count}.`,
      'The entries match their hashes and the tables derived from them. They were not compared with the witness, so ' +
        `a rewrite or an old copy would not show. ${witness.why}`,
    ];
  }
  const { gateway, instance, witnessed, at, fork } = witness;
  return [
    `The journal is intact: ${count}.`,
    witnessed === 0
      ? `${gateway} has witnessed nothing of "${instance}" yet.`
      : `${gateway} witnessed entries 1 to ${witnessed} of "${instance}", the last at ${timeOrNever(at)}.`,
    unwitnessed > 0 &&
      `${entriesAre(witnessed + 1, entries)} unwitnessed. A running agent sees to that within seconds.`,
    fork !== null &&
      `At ${timeOrNever(fork.at)} the gateway refused a different history, signed with this instance's key. ` +
        'Unless an old copy of this folder was started then, someone else has the key: rejoin to replace it.',
  ].filter((line) => line !== false);
}

function describeDamage({ problem, against, witness }: Verification & { ok: false }, dir: string): string[] {
  const instance = witness.reached ? witness.instance : 'INSTANCE';
  const remedies = {
    itself: 'Then restore it from a backup.',
    tables: 'Then run "postern journal rebuild".',
    witness:
      'If the cause is a restore or a rejoin, start the agent, and have a manager run ' +
      `"postern witness reset ${instance} --reason TEXT".`,
  };
  return [`The journal is damaged. ${problem}`, `Keep a copy of ${dir} as evidence. ${remedies[against ?? 'itself']}`];
}
