/* `npm run bench`. docs/performance.md describes the method. */
import { cpus, loadavg } from 'node:os';
import { resolve } from 'node:path';
import { Argument, Command } from '@commander-js/extra-typings';
import { integer } from '../../ops/cli/command.ts';
import { cleanUp } from '../harness/scratch.ts';
import { fsyncMs } from './machine.ts';
import { rows } from './rows.ts';
import { type Round, startSubject, type Subject } from './subject.ts';
import { tableOf } from './table.ts';

const command = new Command('npm run bench --')
  .addArgument(new Argument('[row...]', 'the rows to run, with their peers (default: all)').choices(Object.keys(rows)))
  .option('--rounds <n>', 'rounds for each row', integer(1), 5)
  .option('--seconds <n>', 'the length of a round', integer(1), 2)
  .option('--warm-up <seconds>', 'load before the first round, which is not counted', integer(1), 5)
  .option('--profile <folder>', "write a CPU profile of each of Postern's processes")
  .parse();
const { rounds, seconds, warmUp, profile } = command.opts();
const asked = command.args.length > 0 ? command.args : Object.keys(rows);
const wanted = new Set(asked.flatMap((name) => [name, ...(rows[name]?.against ?? [])]));

// Exiting runs the harness's clean-up, which a signal's default action would skip.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

try {
  const loadBefore = loadavg()[0];
  const results = new Map<Subject, Round[]>();
  for (const [name, row] of Object.entries(rows).filter(([name]) => wanted.has(name))) {
    console.error(`Starting and warming up ${name}`);
    const subject = await startSubject(name, row, profile && resolve(profile, name));
    await subject.load(warmUp);
    results.set(subject, []);
  }
  // Rows take turns, so that a slow spell of the machine falls on all of them.
  for (let round = 1; round <= rounds; round++) {
    console.error(`Round ${round} of ${rounds}`);
    for (const [subject, measured] of results) measured.push(await subject.load(seconds));
  }

  console.log(tableOf([...results].map(([{ name, row }, rounds]) => ({ name, against: row.against, rounds }))));
  console.log(`\nMedians of ${rounds} rounds of ${seconds} s.`);
  console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}, fsync ${fsyncMs().toFixed(2)} ms.`);
  console.log(`Load average: ${loadBefore?.toFixed(2)} before, ${loadavg()[0]?.toFixed(2)} after.`);
} finally {
  await cleanUp();
}
