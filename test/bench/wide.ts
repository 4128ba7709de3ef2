/* `npm run bench:wide`. docs/performance.md describes the method. */
import { cpus, loadavg } from 'node:os';
import { Command } from '@commander-js/extra-typings';
import { cleanUp } from '../harness/scratch.ts';
import { median } from './statistics.ts';
import { markdownTable } from './table.ts';
import { callJobs } from './wide/calls.ts';
import { commandJobs } from './wide/commands.ts';
import type { Job, Jobs } from './wide/jobs.ts';
import { pageJobs } from './wide/pages.ts';
import { startSite } from './wide/site.ts';

const MIN_ROUNDS = 3;
const ROW_MS = 1000;

const [words = ''] = new Command('npm run bench:wide --')
  .argument('[words]', 'run only the rows whose name has these')
  .parse().processedArgs;

// Exiting runs the harness's clean-up, which a signal's default action would skip.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

// Reading it takes Node longer than the rest of its start, which would flatter each ratio to bare `node`.
delete process.env.NODE_EXTRA_CA_CERTS;

async function jobsAt(scale: number): Promise<Jobs> {
  const site = await startSite(scale);
  // Commands come last, because the last of them restart the servers.
  return { ...(await callJobs(site)), ...(await pageJobs(site)), ...(await commandJobs(site)) };
}

async function elapsedMs(job: Job): Promise<number> {
  const start = performance.now();
  return (await job()) ?? performance.now() - start;
}

/** The two take turns, so that a slow spell of the machine falls on both. */
async function compare(usual: Job, large: Job) {
  const [usualMs, largeMs]: [number[], number[]] = [[], []];
  for (const end = performance.now() + ROW_MS; usualMs.length < MIN_ROUNDS || performance.now() < end;) {
    usualMs.push(await elapsedMs(usual));
    largeMs.push(await elapsedMs(large));
  }
  return { usualMs: median(usualMs), largeMs: median(largeMs) };
}

const loadBefore = loadavg()[0];
const [usual, large] = await Promise.all([jobsAt(1), jobsAt(10)]);
const rows = [];
for (const [name, job] of Object.entries(usual)) {
  if (!large[name] || !name.includes(words)) continue;
  console.error(name);
  rows.push({ name, ...(await compare(job, large[name])) });
}
await cleanUp();

const ms = (value: number) => value.toFixed(value < 100 ? 1 : 0);
console.log(
  markdownTable(rows, {
    Job: ({ name }) => name,
    'Usual, ms': ({ usualMs }) => ms(usualMs),
    'Ten times, ms': ({ largeMs }) => ms(largeMs),
    Growth: ({ usualMs, largeMs }) => `${(largeMs / usualMs).toFixed(1)}x`,
  }),
);
console.log(`\n${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}.`);
console.log(`Load average: ${loadBefore?.toFixed(2)} before, ${loadavg()[0]?.toFixed(2)} after.`);
