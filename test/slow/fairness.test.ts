/* One tenant misbehaves, at the default limits, while another's calls are timed and the gateway's memory is watched. */
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { type Instance, startFleet } from '../harness/fleet.ts';
import { scrape } from '../harness/metrics.ts';
import { RawClient, textOf } from '../harness/rpc.ts';
import { cleanUp } from '../harness/scratch.ts';
import { callBody, stalledPost } from '../harness/stalled.ts';

const MIB = 2 ** 20;
const WATCH_MS = 10_000;
const CONFIG = { modules: { probe: fileURLToPath(new URL('../fixtures/probe-module.mjs', import.meta.url)) } };

function send({ url, owner }: Instance, count: number, body: Buffer, withheld = 0): void {
  for (let sent = 0; sent < count; sent++) stalledPost(url, owner.token, body, withheld);
}

const hugeCall = () => callBody('probe_trace', { text: 'x'.repeat(15 * MIB) });

/** Each offers the gateway far more than it may grow by. */
const MISCHIEF: Record<string, { growthMib: number; cause: (tenant: Instance) => unknown }> = {
  'uploads 1.5 GiB and never finishes': { growthMib: 200, cause: (tenant) => send(tenant, 100, hugeCall(), 1) },
  'sends 1.5 GiB to an agent that has stopped': {
    growthMib: 600,
    cause(tenant) {
      process.kill(tenant.agent.process.pid, 'SIGSTOP');
      send(tenant, 100, hugeCall());
    },
  },
  'asks for 1.5 GiB and reads none': {
    growthMib: 1000,
    async cause(tenant) {
      for (let round = 0; round < 50; round++) {
        send(tenant, 1, callBody('probe_large', { length: 30 * MIB }));
        await sleep(100);
      }
    },
  },
  'floods on 32 connections': {
    growthMib: 200,
    cause({ url, owner }) {
      const client = new RawClient(url, owner.token);
      const end = performance.now() + WATCH_MS;
      const flood = async () => {
        while (performance.now() < end) await client.call('probe_trace');
      };
      return Promise.all(Array.from({ length: 32 }, flood));
    },
  },
};

test.for(Object.entries(MISCHIEF))(
  'a tenant that %s hurts no other',
  { timeout: 120_000 },
  async ([name, mischief]) => {
    const fleet = await startFleet({ rateLimit: 50 });
    const [rude, quiet] = await Promise.all([fleet.addInstance(CONFIG), fleet.addInstance(CONFIG)]);
    const client = new RawClient(quiet.url, quiet.owner.token);
    async function watch(forMs: number) {
      const times: number[] = [];
      let peakMib = 0;
      for (const end = performance.now() + forMs; performance.now() < end; await sleep(50)) {
        const began = performance.now();
        expect(textOf((await client.call('probe_large', { length: 3 })).result)).toBe('xxx');
        times.push(performance.now() - began);
        peakMib = Math.max(peakMib, Number((await scrape(fleet)).process_resident_memory_bytes) / MIB);
      }
      times.sort((a, b) => a - b);
      return { medianMs: Number(times[times.length >> 1]), worstMs: Number(times.at(-1)), peakMib };
    }
    const calm = await watch(2000);

    const [troubled] = await Promise.all([watch(WATCH_MS), mischief.cause(rude)]);

    await cleanUp();
    console.info(name, { calm, troubled });
    expect(troubled.peakMib - calm.peakMib).toBeLessThan(mischief.growthMib);
    expect(troubled.medianMs).toBeLessThan(calm.medianMs + 100);
  },
);
