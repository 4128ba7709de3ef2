// What idle channels cost one replica, and how soon they are back after it restarts. Usage: npm run bench:channels [-- count]
import { loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { exportJWK, generateKeyPair } from 'jose';
import { pino } from 'pino';
import { Client, type Dispatcher, Pool } from 'undici';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { AgentChannel } from '../../relay/agent/agent-channel.ts';
import { Credentials, type Identity } from '../../relay/agent/credentials.ts';
import { type Fleet, startFleet } from '../harness/fleet.ts';
import { runScript } from '../harness/script.ts';
import { usageOf } from './machine.ts';

const CHANNELS = Number(process.argv[2] ?? 10_000);
const MAX_BYTES_EACH = 40_000;
const MAX_RETURN_MS = 60_000;

/** Longer than `channelDeadMs`, so that a channel that is only just held would show as dropped. */
const IDLE_MS = 40_000;
const CONNECTING_AT_ONCE = 100;
const UPLINK_CONNECTIONS = 64;

// This process plays every agent, and must not be what the run measures. Each failed try makes several errors.
Error.stackTraceLimit = 0;

async function enrol(fleet: Fleet): Promise<Identity[]> {
  const { directorId: ownerId } = await fleet.account('Owner');
  const { instances } = fleet.store;
  const identities: Identity[] = [];
  while (identities.length < CHANNELS) {
    const { privateKey, publicKey } = await generateKeyPair('Ed25519', { extractable: true });
    const name = `idle-${identities.length}`;
    const { instance, joinCode } = await instances.add({ name, ownerId, joinLinkMs: DEFAULT_LIMITS.joinLinkMs });
    await instances.redeem(joinCode, await exportJWK(publicKey));
    identities.push({
      gatewayUrl: fleet.replica().url,
      instanceId: instance.id,
      privateKey: await exportJWK(privateKey),
    });
  }
  return identities;
}

/** The agent's own end of the relay, many times over. POSTs share a few connections, as they do behind a balancer. */
class Swarm {
  hellos = 0;
  readonly #channels: AgentChannel[] = [];
  readonly #uplinks: Dispatcher;
  readonly #log = pino({ enabled: false });

  constructor(url: string) {
    this.#uplinks = new Pool(url, { connections: UPLINK_CONNECTIONS });
  }

  get waiting(): number {
    return this.#channels.filter(({ connected }) => !connected).length;
  }

  get batched(): number {
    return this.#channels.filter(({ batched }) => batched).length;
  }

  add(identity: Identity): void {
    // From one address, the kernel's search for a free port would take most of this process's time.
    const localAddress = `127.0.1.${1 + (this.#channels.length % 250)}`;
    const dispatcher = new Client(identity.gatewayUrl, { localAddress }).compose(
      (dispatch) => (request, handler) =>
        request.method === 'POST' ? this.#uplinks.dispatch(request, handler) : dispatch(request, handler),
    );
    const channel = new AgentChannel({
      credentials: new Credentials(identity, dispatcher),
      answer: () => Promise.resolve(null),
      onHello: () => this.hellos++,
      limits: DEFAULT_LIMITS,
      log: this.#log,
    });
    this.#channels.push(channel);
  }
}

async function until(condition: () => boolean, limitMs: number): Promise<boolean> {
  const deadline = performance.now() + limitMs;
  while (!condition() && performance.now() < deadline) await sleep(100);
  return condition();
}

await runScript(15 * 60_000, async () => {
  const fleet = await startFleet();
  const replica = fleet.replica();
  const usage = () => usageOf([replica.process.pid]);
  const identities = await enrol(fleet);
  const empty = usage();

  const swarm = new Swarm(replica.url);
  for (const [index, identity] of identities.entries()) {
    while (index - swarm.hellos >= CONNECTING_AT_ONCE) await sleep(5);
    swarm.add(identity);
  }
  await until(() => swarm.waiting === 0, MAX_RETURN_MS);
  const [connected, hellos] = [usage(), swarm.hellos];
  await sleep(IDLE_MS);
  const idle = usage();
  const bytesEach = (idle.rssBytes - empty.rssBytes) / CHANNELS;
  const dropped = swarm.hellos - hellos + swarm.waiting;
  const cores = (idle.cpuMicros - connected.cpuMicros) / 1000 / IDLE_MS;
  const megabytes = [empty, idle].map(({ rssBytes }) => Math.round(rssBytes / 1e6)).join(' MB to ');
  console.log(`${CHANNELS} idle channels: ${(bytesEach / 1000).toFixed(1)} KB each (${megabytes} MB).`);
  console.log(`Idle for ${IDLE_MS / 1000} s: ${cores.toFixed(2)} of a core, ${dropped} dropped.`);
  let passed = bytesEach <= MAX_BYTES_EACH && dropped === 0;

  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    const [since, before] = [performance.now(), swarm.hellos];
    await replica.process.kill(signal);
    await replica.start();
    const downMs = performance.now() - since;
    await until(() => swarm.hellos >= before + CHANNELS && swarm.waiting === 0, 2 * MAX_RETURN_MS);
    const tookMs = performance.now() - since;
    const back = `${CHANNELS - swarm.waiting} back after ${(tookMs / 1000).toFixed(1)} s, the replica after ${(downMs / 1000).toFixed(1)} s`;
    console.log(`${signal}: ${back}, ${swarm.batched} in batches. Load average ${loadavg()[0]?.toFixed(1)}.`);
    passed &&= tookMs <= MAX_RETURN_MS;
  }
  console.log(passed ? 'Within the limits.' : 'FAILED: the limits are 40 KB each, no drop, and 60 s.');
  return passed;
});
