/* `npm run soak`. docs/performance.md describes the method. */
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from '@commander-js/extra-typings';
import { integer } from '../../ops/cli/command.ts';
import { liveMib } from '../harness/live-memory.ts';
import type { Server } from '../harness/postern.ts';
import { cleanUp } from '../harness/scratch.ts';
import { startSoaked, type Stream } from './soak-load.ts';
import { markdownTable } from './table.ts';

const PARTS = 10;
const WARM_UP_PARTS = 4;
/** Live memory is steady enough to show a leak of some fifty bytes a call. RSS swings with the collector. */
const ALLOWED_GROWTH_MIB = { live: 2, rss: 48 };

const { minutes } = new Command('npm run soak --')
  .option('--minutes <n>', 'how long to run; memory needs some four minutes to settle', integer(1), 10)
  .parse()
  .opts();

// Exiting runs the harness's clean-up, which a signal's default action would skip.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

/** Returns how many it did. A wrong reply is an unhandled rejection, which ends the run. */
async function pace(stream: Stream, end: number): Promise<number> {
  const underWay = new Set<Promise<unknown>>();
  const intervalMs = 1000 / stream.perSecond;
  let done = 0;
  for (let due = performance.now() + intervalMs; due < end; due += intervalMs) {
    if (due > performance.now()) await sleep(due - performance.now());
    if (underWay.size === stream.atOnce) continue;
    const work: Promise<unknown> = stream.once().then(() => underWay.delete(work) && done++);
    underWay.add(work);
  }
  await Promise.all(underWay);
  return done;
}

/** Without its children. */
function rssMib({ pid }: Server<unknown>): number {
  return Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

/** What follows the warm-up is halved, and the lowest samples of the halves are compared. */
function growthOf(mib: number[]): number {
  const middle = (WARM_UP_PARTS + PARTS) / 2;
  return Math.min(...mib.slice(middle)) - Math.min(...mib.slice(WARM_UP_PARTS, middle));
}

const { streams, servers } = await startSoaked();
const gauges = Object.entries(servers).flatMap(([name, server]) => [
  { name: `${name}, RSS`, read: () => rssMib(server), allowed: ALLOWED_GROWTH_MIB.rss, mib: Array<number>() },
  { name: `${name}, live`, read: () => liveMib(server), allowed: ALLOWED_GROWTH_MIB.live, mib: Array<number>() },
]);
const start = performance.now();
const partMs = (minutes * 60_000) / PARTS;
const counting = Promise.all(
  streams.map(async (stream) => ({ name: stream.name, done: await pace(stream, start + PARTS * partMs) })),
);
for (let part = 1; part <= PARTS; part++) {
  await sleep(start + part * partMs - performance.now());
  for (const { mib, read } of gauges) mib.push(await read());
  console.error(
    `${part} of ${PARTS}: ${gauges.map(({ name, mib }) => `${name} ${mib.at(-1)?.toFixed(1)}`).join('; ')}`,
  );
}
const counts = await counting;
await cleanUp();

type Gauge = (typeof gauges)[number];
const samples = Array.from({ length: PARTS }, (_, at) => {
  return [`${((at + 1) * minutes) / PARTS} min`, ({ mib }: Gauge) => mib[at]?.toFixed(1) ?? ''] as const;
});
const work = markdownTable(counts, {
  Work: ({ name }) => name,
  Done: ({ done }) => done.toLocaleString('en'),
  'A second': ({ done }) => (done / minutes / 60).toFixed(1),
});
const memory = markdownTable(gauges, {
  MiB: ({ name }) => name,
  ...Object.fromEntries(samples),
  Growth: ({ mib }) => growthOf(mib).toFixed(1),
});
console.log(`${work}\n\n${memory}`);
for (const { name, mib, allowed } of gauges) {
  if (growthOf(mib) <= allowed) continue;
  console.error(`${name}: grew by more than ${allowed} MiB after the warm-up.`);
  process.exitCode = 1;
}
