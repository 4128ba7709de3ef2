import { once } from 'node:events';
import { createServer, get, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setImmediate as endOfTurn } from 'node:timers/promises';
import { exportJWK, generateKeyPair } from 'jose';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { AgentChannel } from '../../relay/agent/agent-channel.ts';
import { Credentials } from '../../relay/agent/credentials.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import { Channel, SSE_HEADERS } from '../../relay/hub/channel.ts';
import { toPackets } from '../../relay/packets.ts';

const SOON = { timeout: 15_000, interval: 10 };
const HELLO = { replica: 'r', epoch: 1, now: 1_000_000, heartbeatMs: 50, greeting: {} };
const channelOn = (response: ServerResponse): Channel =>
  new Channel(response.writeHead(200, SSE_HEADERS), HELLO, 'boot', 2 ** 26);

async function listen(listener?: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** An agent whose gateway treats each attempt to connect as `greet` says. */
async function supervise(greet: (response: ServerResponse, attempt: number) => unknown, channelDeadMs = 30_000) {
  const seen = { attempts: 0, hellos: 0 };
  const { url } = await listen((request, response) =>
    request.method === 'GET' ? void greet(response, ++seen.attempts) : void response.writeHead(204).end(),
  );
  const privateKey = await exportJWK((await generateKeyPair('Ed25519', { extractable: true })).privateKey);
  const agent = new AgentChannel({
    credentials: new Credentials({ gatewayUrl: url, instanceId: 'i', privateKey }, createDispatcher({})),
    answer: async () => null,
    onHello: () => seen.hellos++,
    limits: { ...DEFAULT_LIMITS, channelDeadMs, reconnectMinMs: 5, reconnectMaxMs: 20 },
    log: pino({ enabled: false }),
  });
  onTestFinished(() => agent.close(0));
  return { agent, seen };
}

/** A channel whose reader has not begun to read, with far more queued than the sockets hold. */
async function backloggedChannel() {
  const { server, url } = await listen();
  const request = get(url).on('error', () => {});
  const [, response] = (await once(server, 'request')) as [IncomingMessage, ServerResponse];
  const channel = channelOn(response);
  const [reader] = (await once(request, 'response')) as [IncomingMessage];
  const taken = vi.fn<() => void>();
  channel.send(toPackets('r', 'x'.repeat(32_000_000)), taken);
  await endOfTurn();
  return { channel, response, reader: reader.on('error', () => {}), taken };
}

test('the agent keeps trying through 502s, resets and pages that are no stream', async () => {
  const { agent, seen } = await supervise((response, attempt) => {
    if (attempt <= 2) return response.writeHead(502).end('Bad Gateway');
    if (attempt === 3) return response.destroy();
    return attempt === 4 ? response.writeHead(200, { 'content-type': 'text/html' }).end('<p>') : channelOn(response);
  });

  await expect.poll(() => agent.connected, SOON).toBe(true);
  expect(seen).toEqual({ attempts: 5, hellos: 1 });
});

test("a hello that arrives late does not leave the agent behind the gateway's clock", async () => {
  let stampedAt = NaN;
  const { agent } = await supervise((response) => {
    stampedAt = performance.now();
    setTimeout(() => channelOn(response), 100);
  });

  await expect.poll(() => agent.connected, SOON).toBe(true);
  const gatewayNow = HELLO.now + performance.now() - stampedAt;
  expect(agent.now()).toBeGreaterThanOrEqual(gatewayNow);
});

test('a channel that falls silent is closed and replaced', async () => {
  const responses: ServerResponse[] = [];
  const { seen } = await supervise((response) => responses.push(response) && channelOn(response), 100);

  await expect.poll(() => seen.hellos, SOON).toBeGreaterThan(1);
  await expect.poll(() => responses[0]?.closed, SOON).toBe(true);
});

test("the agent keeps the gateway's time when its own clock is set", async () => {
  const { agent } = await supervise(channelOn);
  await expect.poll(() => agent.connected, SOON).toBe(true);

  vi.setSystemTime(Date.now() + 3_600_000);
  onTestFinished(() => void vi.useRealTimers());

  expect(Math.abs(agent.now() - HELLO.now)).toBeLessThan(60_000);
});

test('a small frame passes a large one that was queued before it', async () => {
  const { channel, reader, taken } = await backloggedChannel();
  channel.send(toPackets('r', 'small'));

  const received = text(reader);
  await expect.poll(() => taken.mock.calls.length, SOON).toBe(1);
  channel.drain(0);

  const position = (await received).indexOf('r - small');
  expect(position).toBeGreaterThan(0);
  expect(position).toBeLessThan(16_000_000);
});

test('a channel that closes lets go of what it had queued, so that it can be sent again', async () => {
  const { channel, taken } = await backloggedChannel();
  expect(taken).not.toHaveBeenCalled();

  channel.close();

  await expect.poll(() => taken.mock.calls.length, SOON).toBe(1);
});

test('nothing is written to a channel after its drain', async () => {
  const { channel, response } = await backloggedChannel();
  const failed = vi.fn<() => void>();
  response.on('error', failed);

  channel.send(toPackets('r', 'last'));
  channel.drain(0);
  await endOfTurn();
  await endOfTurn();

  expect(failed).not.toHaveBeenCalled();
});
