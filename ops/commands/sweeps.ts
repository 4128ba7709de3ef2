import { Failure } from '../../contracts/failure.ts';
import { SweepResults, SweepStatus } from '../../contracts/sweeps.ts';
import { print, printable, printTable } from '../cli/output.ts';
import type { AccessOptions } from '../login/api-access.ts';
import { callAction } from './actions.ts';
import { withProgress } from './journal-progress.ts';

type Result = SweepResults['results'][number];

interface FollowOptions extends AccessOptions {
  wait?: true;
}

export async function sweep(options: FollowOptions & { reason: string; deadline?: string }): Promise<void> {
  const { reason, deadline } = options;
  const status = SweepStatus.parse(await callAction('fleet_sweep', { reason, deadline }, options));
  const hint = `If this command is cut short, run "postern fleet sweep-resume ${status.id}".`;
  if (status.state === 'running') process.stderr.write(`${printable(hint)}\n`);
  await follow(status, options);
}

export async function resumeSweep(id: string, options: FollowOptions): Promise<void> {
  await follow(SweepStatus.parse(await callAction('fleet_sweep_status', { id }, options)), options);
}

export async function printResults(id: string, options: AccessOptions): Promise<void> {
  const rows: Omit<Result, 'diagnosis'>[] = [];
  let cursor: string | undefined;
  do {
    const page = SweepResults.parse(await callAction('fleet_sweep_results', { id, cursor }, options));
    if (options.json) page.results.forEach((result) => print(options, result));
    else rows.push(...page.results.map(({ diagnosis: _, ...row }) => row));
    cursor = page.nextCursor;
  } while (cursor !== undefined);
  printTable(
    options,
    rows,
    { INSTANCE: (row) => row.instance, OUTCOME: (row) => row.outcome, CODE: (row) => row.code ?? '-' },
    'There are no instances.',
  );
}

async function follow(first: SweepStatus, options: FollowOptions): Promise<void> {
  const { id } = first;
  const awaited = ({ counts, foreground }: SweepStatus) =>
    counts.pending + (options.wait && !foreground ? counts.offline : 0);
  let status = first;
  await withProgress(
    'Sweeping',
    async (onProgress) => {
      while (status.state === 'running' && awaited(status) > 0) {
        onProgress(status.total - awaited(status), status.total);
        status = SweepStatus.parse(await callAction('fleet_sweep_resume', { id }, options));
      }
    },
    'instances',
  );
  await printResults(id, options);
  print(options, status, '', ...summarize(status));
  if (status.state === 'running' || status.state === 'completed') return;
  throw new Failure(`The sweep ended early: ${status.stoppedBy ?? status.state}. Start another to reach the rest.`);
}

function summarize({ id, state, counts, deadline }: SweepStatus): string[] {
  const tally = Object.entries(counts).flatMap(([outcome, count]) => (count > 0 ? [`${count} ${outcome}`] : []));
  return [
    `Sweep ${id} is ${state}: ${tally.join(', ') || 'no instances'}.`,
    ...(state === 'running' ? [`Offline instances are diagnosed if they return before ${deadline}.`] : []),
    `For each diagnosis, run "postern fleet sweep-results ${id} --json".`,
  ];
}
