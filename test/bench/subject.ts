import { onCleanUp } from '../harness/scratch.ts';
import { EchoClient } from './client.ts';
import { ownChildren, usageOf } from './machine.ts';
import type { Row } from './rows.ts';
import { quantile } from './statistics.ts';

export interface Round {
  callsPerSecond: number;
  p50Ms: number;
  p99Ms: number;
  cpuMicrosPerCall: number;
  rssBytes: number;
}

/** A row whose system is running. */
export interface Subject {
  name: string;
  row: Row;
  /** Each caller sends its next call as soon as its last is answered. One wrong reply fails the round. */
  load(seconds: number): Promise<Round>;
}

/** Start one subject at a time: every process that appears meanwhile is counted as its own. */
export async function startSubject(name: string, row: Row, profileTo?: string): Promise<Subject> {
  const others = ownChildren();
  const client = await EchoClient.open(await row.system(profileTo), row.revision, row.tool);
  const pids = ownChildren().filter((pid) => !others.includes(pid));
  onCleanUp(() => client.close());

  async function load(seconds: number): Promise<Round> {
    const before = usageOf(pids);
    const latencies: number[] = [];
    const start = performance.now();
    const caller = async () => {
      for (let sent = performance.now(); sent < start + seconds * 1000; sent = performance.now()) {
        await client.echo(row.bytes);
        latencies.push(performance.now() - sent);
      }
    };
    await Promise.all(Array.from({ length: row.callers }, caller));
    const elapsedMs = performance.now() - start;
    const after = usageOf(pids);
    return {
      callsPerSecond: (latencies.length * 1000) / elapsedMs,
      p50Ms: quantile(latencies, 0.5),
      p99Ms: quantile(latencies, 0.99),
      cpuMicrosPerCall: (after.cpuMicros - before.cpuMicros) / latencies.length,
      rssBytes: after.rssBytes,
    };
  }

  return { name, row, load };
}
