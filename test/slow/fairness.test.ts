/*
 * One tenant misbehaves, at the default limits, while another's calls are timed and the gateway's memory is watched.
 * The same calls go to a second gateway that is left in peace, so the machine's speed and load cancel out.
 */
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { afterEach, expect, test } from 'vitest';
import { type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { scrape } from '../harness/metrics.ts';
import { RawClient, textOf } from '../harness/rpc.ts';
import { cleanUp } from '../harness/scratch.ts';
import { callBody, stalledPost } from '../harness/stalled.ts';

const MIB = 2 ** 20;
const CONFIG = { modules: { probe: fileURLToPath(new URL('../fixtures/probe-module.mjs', import.meta.url)) } };
const PATIENTLY = { timeout: 120_000 };
const THROTTLED = 'postern_http_errors_total{status="429"}';

/** The watch goes on for this many calls after a mischief that lasts has met its bound. */
const FURTHER_CALLS = 60;

/** Sharing a process with a busy tenant has a price. Waiting in line behind it would cost far more than this. */
const MOST_SLOWDOWN = 4;

/** Resolves once the gateway has read as many of the bodies as a tenant has room for. */
async function upload({ url, owner }: Instance, withheld: number): Promise<void> {
  const body = callBody('probe_trace', { text: 'x'.repeat(15 * MIB) });
  const sockets = Array.from({ length: 100 }, () => stalledPost(url, owner.token, body, withheld));
  const sent = () => sockets.filter(({ writableLength }) => writableLength === 0).length;
  await expect.poll(sent, PATIENTLY).toBeGreaterThanOrEqual(4);
}

interface Mischief {
  /** Far less than it offers the gateway. */
  growthMib: number;
  /** It goes on by itself once it has been caused. */
  lasts?: true;
  /** Resolves once it has met its bound, however long that takes. */
  cause(tenant: Instance, fleet: Fleet): Promise<void>;
}

const MISCHIEF: Record<string, Mischief> = {
  'uploads 1.5 GiB and never finishes': { growthMib: 200, lasts: true, cause: (tenant) => upload(tenant, 1) },
  'sends 1.5 GiB to an agent that has stopped': {
    growthMib: 750,
    lasts: true,
    cause(tenant) {
      process.kill(tenant.agent.process.pid, 'SIGSTOP');
      return upload(tenant, 0);
    },
  },
  'asks for 1.5 GiB and reads none': {
    growthMib: 1000,
    async cause({ url, owner }, fleet) {
      // One at a time, or the agent would be making results for longer than anyone watches.
      for (let round = 0; round < 100; round++) {
        const socket = stalledPost(url, owner.token, callBody('probe_large', { length: 15 * MIB }));
        await once(socket, 'readable');
      }
      expect((await scrape(fleet))[THROTTLED]).toBeGreaterThan(0);
    },
  },
  'floods on 32 connections': {
    growthMib: 200,
    async cause({ url, owner }, fleet) {
      const client = new RawClient(url, owner.token);
      let left = 2000;
      const flood = async () => {
        while (left-- > 0) await client.call('probe_trace');
      };
      await Promise.all(Array.from({ length: 32 }, flood));
      expect((await scrape(fleet))[THROTTLED]).toBeGreaterThan(0);
    },
  },
};

async function timeCall({ url, owner }: Instance): Promise<number> {
  const began = performance.now();
  expect(textOf((await new RawClient(url, owner.token).call('probe_large', { length: 3 })).result)).toBe('xxx');
  return performance.now() - began;
}

const median = (values: number[]) => Number(values.toSorted((a, b) => a - b)[values.length >> 1]);

afterEach(cleanUp);

test.for(Object.entries(MISCHIEF))(
  'a tenant that %s hurts no other',
  { timeout: 300_000 },
  async ([name, mischief]) => {
    const [fleet, peaceful] = await Promise.all([startFleet({ rateLimit: 50 }), startFleet({ rateLimit: 50 })]);
    const [rude, neighbour, control] = await Promise.all([
      fleet.addInstance(CONFIG),
      fleet.addInstance(CONFIG),
      peaceful.addInstance(CONFIG),
    ]);
    async function sample() {
      await sleep(50);
      const [neighbourMs, controlMs] = await Promise.all([timeCall(neighbour), timeCall(control)]);
      const mib = Number((await scrape(fleet)).process_resident_memory_bytes) / MIB;
      return { slowdown: neighbourMs / controlMs, mib };
    }
    const calm = await sample();

    const progress = { causing: true };
    const during: (typeof calm)[] = [];
    const watch = async () => {
      do during.push(await sample());
      while (progress.causing);
    };
    await Promise.all([watch(), mischief.cause(rude, fleet).finally(() => (progress.causing = false))]);
    for (let calls = 0; mischief.lasts && calls < FURTHER_CALLS; calls++) during.push(await sample());

    const growthMib = Math.max(...during.map(({ mib }) => mib)) - calm.mib;
    const slowdown = median(during.map((one) => one.slowdown));
    console.info(name, { growthMib, slowdown, calls: during.length });
    expect(growthMib).toBeLessThan(mischief.growthMib);
    expect(slowdown).toBeLessThan(MOST_SLOWDOWN);
  },
);
