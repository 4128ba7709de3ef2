/* `npm run bench`. docs/performance.md describes the method. */
import { cpus, loadavg } from 'node:os';
import { resolve } from 'node:path';
import { Argument, Command } from '@commander-js/extra-typings';
import { integer } from '../../ops/cli/command.ts';
import { cleanUp } from '../harness/scratch.ts';
import { fsyncMs } from './machine.ts';
import { type Round, startSubject, type Subject } from './subject.ts';
import { tableOf } from './table.ts';
import { type Row, type Work, WORKS } from './works.ts';

const names = Object.entries(WORKS).flatMap(([name, { ours }]) => [name, ...Object.keys(ours)]);
const command = new Command('npm run bench --')
  .addArgument(new Argument('[name...]', 'the works or rows to run, with their peers (default: all)').choices(names))
  .option('--rounds <n>', 'rounds for each row', integer(1), 5)
  .option('--seconds <n>', 'the length of a round', integer(1), 2)
  .option('--warm-up <seconds>', 'load before the first round, which is not counted', integer(1), 12)
  .option('--profile <folder>', "write a CPU profile of each of Postern's processes")
  .option('--no-peers', 'leave the peers out')
  .parse();
const { rounds, seconds, warmUp, profile, peers } = command.opts();
const isAsked = (name: string): boolean => command.args.length === 0 || command.args.includes(name);

// Exiting runs the harness's clean-up, which a signal's default action would skip.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

async function measure(work: Work, rows: [string, Row][]): Promise<Map<string, Round[]>> {
  const subjects = new Map<string, Subject>();
  for (const [name, row] of rows) {
    console.error(`Starting and warming up ${name}`);
    const subject = await startSubject(work, row, profile && resolve(profile, name));
    await subject.warmUp(warmUp);
    subjects.set(name, subject);
  }
  const results = new Map(rows.map(([name]): [string, Round[]] => [name, []]));
  // Rows take turns, so that a slow spell of the machine falls on all of them.
  for (let round = 1; round <= rounds; round++) {
    console.error(`Round ${round} of ${rounds}`);
    for (const [name, subject] of subjects) results.get(name)?.push(await subject.load(seconds));
  }
  return results;
}

const loadBefore = loadavg()[0];
for (const [workName, work] of Object.entries(WORKS)) {
  const ours = Object.entries(work.ours).filter(([name]) => isAsked(workName) || isAsked(name));
  if (ours.length === 0) continue;
  const results = await measure(work, [...Object.entries(peers ? work.peers : {}), ...ours]).finally(cleanUp);
  console.log(`### ${work.title}\n\n${tableOf(work, results)}\n`);
}
console.log(`Medians of ${rounds} rounds of ${seconds} s.`);
console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}, fsync ${fsyncMs().toFixed(2)} ms.`);
console.log(`Load average: ${loadBefore?.toFixed(2)} before, ${loadavg()[0]?.toFixed(2)} after.`);
