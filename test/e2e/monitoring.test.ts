import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { beforeAll, describe, expect, test } from 'vitest';
import { z } from 'zod';
import { METRICS } from '../../gateway/metrics/names.ts';
import { type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { scrape } from '../harness/metrics.ts';
import { run } from '../harness/postern.ts';
import { ERAS, outcomeOf, post, RawClient, textOf } from '../harness/rpc.ts';
import { freePort, onCleanUp, tempFolder } from '../harness/scratch.ts';
import { callBody, stalledPost } from '../harness/stalled.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const MIB = 2 ** 20;
const LIMITS = { authFailuresPerMinute: 5, requestBytes: MIB, resultBytes: 4 * MIB, agentWaitMs: 1000 };
const TRACE = { traceparent: '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01', tracestate: 'vendor=1' };
const PING = { jsonrpc: '2.0', id: 1, method: 'ping' };
const SOON = { timeout: 20_000 };

const tools = toolsServer();
let fleet: Fleet;
let instance: Instance;
let client: RawClient;
let lastHeaders: IncomingHttpHeaders;

/** One port that is both an HTTP API and an MCP server, whose tool gives back its `_meta`. */
async function startBackend(): Promise<string> {
  const serveMcp = toNodeHandler(
    createMcpHandler(() => {
      const mcp = new McpServer({ name: 'backend', version: '1.0.0' });
      mcp.registerTool('meta', { inputSchema: z.object({}) }, (_, { mcpReq }) => ({
        content: [{ type: 'text', text: JSON.stringify(mcpReq._meta) }],
      }));
      return mcp;
    }),
  );
  const backend = createServer((request, response) => {
    if (request.url === '/thing' || request.headers['mcp-name']) lastHeaders = request.headers;
    if (request.url === '/mcp') void serveMcp(request, response);
    else response.end('ok');
  }).listen(0, '127.0.0.1');
  onCleanUp(() => backend.close().closeAllConnections());
  await once(backend, 'listening');
  return `http://127.0.0.1:${(backend.address() as AddressInfo).port}`;
}

beforeAll(async () => {
  const env = { POSTERN_LOG_LEVEL: 'debug' };
  const folder = tempFolder();
  const [spec, manifest] = [join(folder, 'api.json'), join(folder, 'manifest.json')];
  writeFileSync(spec, JSON.stringify({ openapi: '3.0.3', paths: { '/thing': { get: { operationId: 'look' } } } }));
  const baseUrl = await startBackend();
  [fleet] = await Promise.all([
    startFleet({ replicas: 2, env, config: { trustedProxy: '127.0.0.1', limits: LIMITS } }),
    run(['openapi', 'generate', spec, '--out', manifest]),
  ]);
  const config = {
    mcpServers: { tools: tools.config, web: { url: `${baseUrl}/mcp` } },
    openapi: { api: { spec, manifest, baseUrl, headers: { 'x-key': 'MARKED-header' } } },
    modules: { probe: fileURLToPath(new URL('../fixtures/probe-module.mjs', import.meta.url)) },
  };
  instance = await fleet.addInstance(config, { env });
  client = new RawClient(instance.url, instance.owner.token);
});

const from = (address: string) => ({ headers: { 'x-forwarded-for': address } });
const valueOf = async (series: string, replica = 0) => (await scrape(fleet, replica))[series];

describe('metrics', () => {
  test('are given only for their own token, even on loopback', async () => {
    const [{ token }] = (await fleet.cli('gateway', 'metrics-token')).json as [{ token: string }];
    const statusFor = async (bearer: string) =>
      (await fetch(`${fleet.replica().url}/metrics`, { headers: { authorization: `Bearer ${bearer}` } })).status;

    expect(await Promise.all([token, '', instance.owner.token].map(statusFor))).toEqual([200, 401, 401]);
  });

  test('count calls and refusals from gateway and agent, and name no tenant', async () => {
    const before = await scrape(fleet);

    await client.call('echo', { text: 'hello' });
    await client.call('no_such_tool');
    await client.post('{');
    await post(`${fleet.replica().url}/api/anything`, undefined, {}, from('192.0.2.1'));

    const after = await scrape(fleet);
    const risen = Object.entries(after)
      .filter(([name, value]) => /^postern_\w+_(total|count)/.test(name) && value !== before[name])
      .map(([name, value]) => [name, value - (before[name] ?? NaN)] as const);
    expect(Object.fromEntries(risen)).toEqual({
      'postern_calls_total{status="done"}': 1,
      'postern_calls_total{status="refused"}': 1,
      postern_call_duration_seconds_count: 2,
      'postern_refusals_total{code="unknown_tool"}': 1,
      'postern_refusals_total{code="malformed_request"}': 1,
      'postern_refusals_total{code="token_missing"}': 1,
      'postern_http_errors_total{status="400"}': 1,
      'postern_http_errors_total{status="401"}': 1,
    });
    expect(after).toMatchObject({ postern_channels: 1, postern_redis_up: 1, postern_database_up: 1 });
    const names = Object.keys(after).join('\n');
    for (const name of [...Object.keys(METRICS), 'process_cpu_seconds_total']) expect(names).toContain(name);
    for (const name of [instance.id, instance.name, instance.owner.directorId]) expect(names).not.toContain(name);
  });
});

describe('trace context', () => {
  test.each(ERAS)('goes from the headers of a %s client to every kind of source', async (revision) => {
    const call = (name: string) =>
      new RawClient(instance.urlAt(1), instance.owner.token, revision).call(name, {}, { headers: TRACE });

    expect((await call('probe_trace')).result?.structuredContent).toEqual({ trace: TRACE });
    await call('api_look');
    expect(lastHeaders).toMatchObject({ ...TRACE, 'x-key': 'MARKED-header' });
    expect(JSON.parse(textOf((await call('web_meta')).result) ?? '')).toMatchObject(TRACE);
    expect(lastHeaders).toMatchObject({ ...TRACE, 'mcp-name': 'meta' });
  });

  test('in _meta wins over the headers, unless it is invalid', async () => {
    const own = { traceparent: TRACE.traceparent.replace('4bf9', 'aaaa') };
    const seen = async (_meta: object, headers = {}) =>
      textOf((await client.call('web_meta', {}, { _meta, headers })).result);

    expect(await seen(own, TRACE)).toContain(own.traceparent);
    expect(lastHeaders.tracestate).toBeUndefined();
    expect(await seen({ traceparent: 'x\r\ny: z' }, TRACE)).toContain(TRACE.traceparent);
    expect(await seen({ traceparent: 'x\r\ny: z' })).not.toContain('traceparent');
  });
});

describe('requests that fail to authenticate', () => {
  const statusOf = async (path: string, address: string, token?: string, body: object = PING) =>
    (await post(fleet.replica().url + path, token, body, from(address))).status;
  const exhaust = (address: string) => Promise.all(Array.from({ length: 5 }, () => statusOf('/mcp', address, 'wrong')));

  test('share one allowance on every route, for a whole IPv6 /64', async () => {
    const publicKey = (await fleet.store.instances.byId(instance.id))?.publicKey;
    const tryAll = (address: string) =>
      Promise.all([
        statusOf('/mcp', address, 'wrong'),
        statusOf('/api/anything', address, 'wrong'),
        statusOf('/agent/packets', address, 'wrong'),
        statusOf('/agent/ask', address, 'wrong'),
        statusOf('/join/wrong', address, undefined, { publicKey }),
      ]);

    expect(await tryAll('2001:db8:0:1::1')).toEqual([401, 401, 401, 401, 410]);
    expect(await tryAll('2001:db8:0:1::2')).toEqual([429, 429, 429, 429, 429]);
    expect(await statusOf('/mcp', '2001:db8:0:2::1')).toBe(401);
  });

  test('delay the challenge that starts a sign-in at the same address, and do not withhold it', async () => {
    await exhaust('192.0.2.3');
    const began = performance.now();

    const response = await fetch(instance.url, { method: 'POST', ...from('192.0.2.3') });

    expect(performance.now() - began).toBeGreaterThan(900);
    expect(response.status).toBe(401);
    expect(response.headers.get('www-authenticate')).toContain('resource_metadata=');
  });

  test('lock out no caller, lapsed token or returning agent at the same address', async () => {
    const newcomer = await instance.person('Newcomer', 'viewer');
    const lapsed = await fleet.token(instance.owner, { ttlMs: 1 });
    await exhaust('127.0.0.1');

    await instance.agent.restart();

    expect((await new RawClient(instance.url, newcomer.token).call('whoami')).result?.isError).toBeFalsy();
    await exhaust('127.0.0.1');
    expect(await statusOf('/mcp', '127.0.0.1', lapsed.token)).toBe(401);
    expect(await valueOf('postern_refusals_total{code="rate_limited"}')).toBeGreaterThan(5);
  });
});

describe('one Director', () => {
  test('has further large requests left unread while theirs fill their share, and holds up nobody else', async () => {
    const hog = await instance.person('Hog', 'editor');
    const text = 'x'.repeat(MIB - 200);
    const stalled = Array.from({ length: 4 }, () =>
      stalledPost(instance.url, hog.token, callBody('echo', { text }), 1),
    );
    await client.call('echo', { text });
    const own = new RawClient(instance.url, hog.token);
    await own.call('whoami');

    const waiting = own.call('echo', { text });

    expect(textOf((await client.call('echo', { text })).result)).toHaveLength(text.length);
    expect(await Promise.race([waiting, sleep(200, 'unread')])).toBe('unread');
    stalled[0]?.destroy();
    expect(textOf((await waiting).result)).toHaveLength(text.length);
  });

  test('can run many calls at once whose requests state no length', async () => {
    const headers = { authorization: `Bearer ${instance.owner.token}`, 'content-type': 'application/json' };
    const responses = Array.from({ length: 8 }, () => {
      const body = Readable.from([callBody('slow_read', { ms: 60_000, text: 'chunked' })]);
      return fetch(instance.url, { method: 'POST', headers, body, duplex: 'half' });
    });

    await expect.poll(() => valueOf('postern_calls_in_flight'), SOON).toBe(8);
    tools.finish('chunked');
    for (const response of await Promise.all(responses)) expect(await response.text()).toContain('chunked');
  });

  test('whose clients stop reading is refused, then disconnected, while others are served', async () => {
    const hog = await instance.person('Hog', 'editor');
    const body = callBody('probe_large', { length: 4 * MIB - 1024 });
    const stalled = Array.from({ length: 12 }, () => stalledPost(instance.url, hog.token, body, 1));
    await post(instance.url, hog.token, PING);

    for (const socket of stalled) socket.write(body.subarray(-1));

    await expect.poll(() => valueOf('postern_drops_total{what="response"}'), { timeout: 50_000 }).toBeGreaterThan(0);
    expect((await post(instance.url, hog.token, PING)).error?.data?.code).toBe('rate_limited');
    expect(textOf((await client.call('echo', { text: 'served' })).result)).toBe('served');
  });
});

describe('logs at debug level', () => {
  const logs = () => [fleet.replica(0), fleet.replica(1), instance.agent].map(({ process }) => process.stderr());

  test('name a call by the id that its caller is given, on gateway and agent', async () => {
    const { result } = await client.call('no_such_tool', {}, { headers: TRACE });

    const fields = `"callId":"${outcomeOf(result)?.operationId}","traceId":"4bf92f3577b34da6a3ce929d0e0e4736"`;
    await expect.poll(() => logs().map((log) => log.includes(fields))).toEqual([true, false, true]);
  });

  test('hold no secret and no payload', async () => {
    await client.at(instance.urlAt(1)).call('append', { text: 'MARKED-argument' });
    await client.call('api_look', { unexpected: 'MARKED-argument' });
    await client.request('resources/read', { uri: 'MARKED://resource' });
    await client.post('{"MARKED-fragment');
    await post(instance.url, 'MARKED-token', PING, from('192.0.2.2'));
    await post(instance.joinUrl, undefined, { publicKey: 'MARKED-key' });
    await client.call('probe_fail', { body: 'MARKED-body', password: 'MARKED-password' });
    const closed = `app:MARKED-password@127.0.0.1:${await freePort()}`;
    const start = ['gateway', 'start', '--dir', tempFolder(), '--port', '0', '--log-level', 'debug'];
    const failed = await Promise.all([
      run([...start, '--redis', String(fleet.redis?.url).replace('//', '//app:MARKED-password@')]),
      run([...start, '--database', `postgres://${closed}/app`]),
    ]);

    const all = [...logs(), ...failed.map(({ stderr, stdout }) => stderr + stdout)].join('\n');
    expect(failed.map(({ code }) => code)).toEqual([1, 1]);
    expect(all).toContain('postgres://app:***@db/app said no');
    for (const secret of ['MARKED', instance.owner.token, new URL(instance.joinUrl).pathname.slice(6)]) {
      expect(all).not.toContain(secret);
    }
  });
});

test('the loss of an agent in mid-call, and of Redis, shows in the metrics', async () => {
  const before = await valueOf('postern_channel_disconnects_total{cause="closed"}');
  const calling = client.call('slow_read', { ms: 10_000, text: 'cut' });
  await expect.poll(() => tools.eventsOf('cut'), SOON).toEqual(['start']);

  await Promise.all([instance.agent.kill(), fleet.redis?.kill(), calling]);

  expect(await scrape(fleet)).toMatchObject({
    'postern_unknown_outcomes_total{code="link_lost"}': 1,
    'postern_channel_disconnects_total{cause="closed"}': Number(before) + 1,
    postern_calls_in_flight: 0,
    postern_channels: 0,
    postern_redis_up: 0,
  });
  expect(await valueOf('postern_bus_faults_total{fault="unreadable"}')).toBeGreaterThan(0);
});
