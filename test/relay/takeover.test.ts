import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { exportJWK, generateKeyPair } from 'jose';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { GatewayConfig } from '../../contracts/gateway-config.ts';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { startGateway } from '../../gateway/gateway.ts';
import { openGatewayStore } from '../../gateway/store/store.ts';
import { AgentChannel } from '../../relay/agent/agent-channel.ts';
import { Credentials } from '../../relay/agent/credentials.ts';
import { createInProcessNetwork } from '../../relay/bus/in-process.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import { Hub } from '../../relay/hub/hub.ts';

const SOON = { timeout: 15_000, interval: 10 };
const limits = { ...DEFAULT_LIMITS, reconnectMinMs: 10, reconnectMaxMs: 50 };
const log = pino({ enabled: false });

/** A gateway that holds the channel, and a second replica that calls through it. */
async function startFleet() {
  const dir = mkdtempSync(join(tmpdir(), 'postern-takeover-'));
  const store = await openGatewayStore({ dir });
  const network = createInProcessNetwork(log);
  const config = GatewayConfig.parse({});
  const gateway = await startGateway({ store, bus: network.join(), host: '127.0.0.1', port: 0, config, limits, log });
  const bus = network.join();
  // A deaf replica misses all news of channels, until it is told `gone` once more than it is to lose.
  const deafness = { gonesToLose: 0, hearing: true };
  const subscribe: typeof bus.subscribe = (topic, handler) =>
    bus.subscribe(topic, (text, from) => {
      if (topic === 'gone' && deafness.gonesToLose-- <= 0) deafness.hearing = true;
      if (deafness.hearing || topic === 'up') handler(text, from);
    });
  const origin = new Hub({
    bus: { ...bus, subscribe },
    presence: store.presence,
    answer: async () => null,
    limits,
    log,
  });
  onTestFinished(async () => {
    await Promise.all([origin.close(), gateway.close()]);
    await store.close();
    rmSync(dir, { recursive: true });
  });

  const owner = await store.directors.add({ email: 'owner@example.com', name: 'Owner', role: 'director' });
  const { instance } = await store.instances.add({ name: 'notes', ownerId: owner.id, joinLinkMs: 60_000 });
  const keys = await generateKeyPair('Ed25519', { extractable: true });
  await store.instances.redeem(await store.instances.rejoin(instance.id, 60_000), await exportJWK(keys.publicKey));
  const identity = { gatewayUrl: gateway.url, instanceId: instance.id, privateKey: await exportJWK(keys.privateKey) };

  /** Each agent answers with its name, except that the one called `stuck` never answers. */
  async function startAgent(name: string) {
    const [errors, calls]: [string[], string[]] = [[], []];
    const channel = new AgentChannel({
      credentials: new Credentials(identity, createDispatcher({})),
      answer: ({ id, inherited }) =>
        new Promise((resolve) => calls.push(id) && name !== 'stuck' && resolve({ name, inherited })),
      onHello: () => {},
      limits,
      log: pino({ level: 'error' }, { write: (line) => errors.push(line) }),
    });
    onTestFinished(() => channel.close(0));
    await expect.poll(() => channel.connected, SOON).toBe(true);
    return { channel, errors, calls };
  }

  return { startAgent, deafness, call: (id: string) => origin.call(instance.id, id, null, { waitMs: 15_000 }) };
}

test('the newest agent wins, and the loser is told and stands down until the winner is gone', async () => {
  const { startAgent, call } = await startFleet();
  const older = await startAgent('older');
  const newer = await startAgent('newer');

  await expect.poll(() => older.errors.join(), SOON).toContain('stands down');
  expect(await call('a')).toEqual({ status: 'replied', body: { name: 'newer', inherited: false } });
  expect(older.channel.connected).toBe(false);

  await newer.channel.close(0);
  await expect.poll(() => older.channel.connected, SOON).toBe(true);
});

test('a replica that has not heard of a takeover cannot hand the new agent a call as if for the first time', async () => {
  const { startAgent, call, deafness } = await startFleet();
  const stuck = await startAgent('stuck');
  const delivery = call('a');
  await expect.poll(() => stuck.calls, SOON).toEqual(['a']);
  Object.assign(deafness, { gonesToLose: 1, hearing: false });

  await startAgent('newer');

  expect(await delivery).toEqual({ status: 'replied', body: { name: 'newer', inherited: true } });
});
