import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { onCleanUp } from '../harness/scratch.ts';
import type { Orders } from './beside.ts';
import { EchoClient } from './client.ts';
import { ownChildren, usageOf } from './machine.ts';
import { quantile } from './statistics.ts';
import type { Row, Work } from './works.ts';

/** Each process compiles its own hot code, so several instances need longer than one. */
const WARM_UP_SECONDS_PER_INSTANCE = 2;

export interface Round {
  callsPerSecond: number;
  p50Ms: number;
  p99Ms: number;
  cpuMicrosPerCall: number;
  rssBytes: number;
  /** What the second driver got done, if the work has one. */
  besidePerSecond: number;
}

/** A row whose system is running. */
export interface Subject {
  warmUp(seconds: number): Promise<unknown>;
  /** Each caller sends its next call as soon as its last is answered. One wrong reply fails the round. */
  load(seconds: number): Promise<Round>;
}

/** Returns a function that runs it for so many seconds, and gives its calls a second. */
async function startSecondDriver(orders: Orders): Promise<(seconds: number) => Promise<number>> {
  const driver = fork(new URL('beside.ts', import.meta.url), [JSON.stringify(orders)]);
  onCleanUp(() => driver.kill('SIGKILL'));
  driver.on('exit', (code) => code && driver.emit('error', new Error('The second driver failed.')));
  await once(driver, 'message');
  return async (seconds) => {
    driver.send(seconds);
    return Number((await once(driver, 'message'))[0]);
  };
}

/** Start one subject at a time: every process that appears meanwhile is counted as its own. */
export async function startSubject(work: Work, row: Row, profileTo?: string): Promise<Subject> {
  const { system, revision = '2025-11-25', call = work.call, callers: callersEach = work.callers } = row;
  const others = ownChildren();
  const endpoints = await system(profileTo);
  const clients = await Promise.all(endpoints.map((endpoint) => EchoClient.open(endpoint, revision, call)));
  const pids = ownChildren().filter((pid) => !others.includes(pid));
  onCleanUp(() => Promise.all(clients.map((client) => client.close())));
  const beside = work.beside && (await startSecondDriver({ endpoint: endpoints[0], revision, call: work.beside }));

  const entries = () => endpoints[0].journalSize?.() ?? 0;

  async function load(seconds: number): Promise<Round> {
    const [before, entriesBefore] = [usageOf(pids), entries()];
    const latencies: number[] = [];
    const start = performance.now();
    const caller = async (client: EchoClient) => {
      for (let sent = performance.now(); sent < start + seconds * 1000; sent = performance.now()) {
        await client.call();
        latencies.push(performance.now() - sent);
      }
    };
    const callers = clients.flatMap((client) => Array.from({ length: callersEach }, () => caller(client)));
    const [elapsedMs, besidePerSecond = 0] = await Promise.all([
      Promise.all(callers).then(() => performance.now() - start),
      beside?.(seconds),
    ]);
    const after = usageOf(pids);
    if (call.tool === 'echo_write')
      assert.ok(entries() - entriesBefore >= 2 * latencies.length, 'Writes went unjournalled.');
    return {
      callsPerSecond: (latencies.length * 1000) / elapsedMs,
      p50Ms: quantile(latencies, 0.5),
      p99Ms: quantile(latencies, 0.99),
      cpuMicrosPerCall: (after.cpuMicros - before.cpuMicros) / latencies.length,
      rssBytes: after.rssBytes,
      besidePerSecond,
    };
  }

  return { load, warmUp: (seconds) => load(seconds + (clients.length - 1) * WARM_UP_SECONDS_PER_INSTANCE) };
}
