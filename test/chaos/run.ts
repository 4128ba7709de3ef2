/* `npm run chaos`: load and faults on a real fleet, then the checker. docs/reliability.md has the method. */
import { randomInt } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from '@commander-js/extra-typings';
import { runScript } from '../harness/script.ts';
import { check } from './checker.ts';
import { diceFor } from './dice.ts';
import { gatherEvidence } from './evidence.ts';
import { inflict, planFaults } from './faults.ts';
import { buildStage } from './stage.ts';
import { Workload } from './workload.ts';

/** Short, so that a fault of a few seconds passes each of them. */
const LIMITS = { heartbeatMs: 1000, channelDeadMs: 3000, reconnectMaxMs: 1000, agentWaitMs: 2000 };

function count(text: string): number {
  if (!/^\d{1,6}$/.test(text)) throw new InvalidArgumentError('Give a whole number below a million.');
  return Number(text);
}

const { seed, calls, faults } = new Command('npm run chaos --')
  .option('--seed <text>', 'decides the writes and the faults', String(randomInt(1_000_000)))
  .option('--calls <count>', 'the least number of writes to send', count, 6000)
  .option('--faults <count>', 'how many faults to spread over them', count, 10)
  .parse()
  .opts();

function tally(title: string, names: string[]): void {
  const counts = new Map<string, number>();
  for (const name of names.toSorted()) counts.set(name, (counts.get(name) ?? 0) + 1);
  console.log(`\n${title}: ${names.length}`);
  for (const [name, times] of counts) console.log(`${String(times).padStart(9)}  ${name}`);
}

await runScript(300_000 + 20 * calls + 10_000 * faults, async () => {
  console.log(`Seed ${seed}, ${calls} calls, ${faults} faults.`);
  const dice = diceFor(seed);
  const stage = await buildStage(LIMITS);
  const workload = new Workload(stage, dice);
  await workload.prepare();

  const started = performance.now();
  const seconds = () => ((performance.now() - started) / 1000).toFixed(1);
  const plan = planFaults(stage, faults, dice);
  let struck = 0;
  let faulting = true;
  await Promise.all([
    workload.drive(() => faulting || workload.calls < calls),
    inflict(
      plan,
      () => workload.calls / calls,
      ({ kind }) => console.log(`${seconds()} s, call ${workload.calls}, fault ${++struck}: ${kind}`),
    ).finally(() => (faulting = false)),
  ]);
  console.log(`${seconds()} s: the load is over.`);

  await workload.settle();
  const { history } = workload;
  const evidence = await Promise.all(stage.tenants.map(gatherEvidence));
  const violations = check(history, evidence);
  const tallies = {
    Faults: plan.map(({ kind }) => kind),
    Writes: history.map(({ kind, allowed }) => (allowed ? kind : 'forbidden')),
    Calls: history.flatMap(({ answers }) => answers.map(({ status, code }) => (code ? `${status}: ${code}` : status))),
    'Unknown writes, by op_status': history
      .filter(({ answers }) => answers.some(({ status }) => status === 'unknown'))
      .map(({ reports }) => reports.at(-1)?.status ?? 'never arrived'),
    Cancels: history.flatMap(({ reports }) => reports.flatMap(({ cancelling, status }) => (cancelling ? status : []))),
    Violations: violations.map(({ rule }) => rule),
  };
  for (const [title, names] of Object.entries(tallies)) tally(title, names);
  console.log(`\nSeed ${seed} ${violations.length === 0 ? 'passed' : 'FAILED'} after ${seconds()} s.`);
  if (violations.length === 0) return true;

  const file = join(mkdtempSync(join(tmpdir(), 'chaos-')), 'failure.json');
  writeFileSync(file, JSON.stringify({ seed, violations, history, evidence }));
  console.log(`The violations, the history and the evidence are in ${file}`);
  return false;
});
