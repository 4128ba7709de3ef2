/* Requests as no usual client sends them: slowly, pipelined, or with huge names. */
import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { liveMib, REPORTS_LIVE_MEMORY } from '../harness/live-memory.ts';
import { RawClient } from '../harness/rpc.ts';

const READY = 'GET /readyz HTTP/1.1\r\nhost: gateway\r\n\r\n';

let fleet: Fleet;
let instance: Instance;

beforeAll(async () => {
  fleet = await startFleet({ env: REPORTS_LIVE_MEMORY });
  instance = await fleet.addInstance({ records: true });
});

const open = () => connect(Number(new URL(instance.url).port), '127.0.0.1');

async function growthMib(work: () => Promise<void>): Promise<number> {
  const { process: gateway } = fleet.replica();
  const before = await liveMib(gateway);
  await work();
  return (await liveMib(gateway)) - before;
}

test('a write whose body arrives after its token was revoked does not run', async () => {
  const { token, tokenId } = await fleet.token(instance.owner);
  const params = { name: 'domain_create', arguments: { domain: 'late' } };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
  const head = [
    `POST ${new URL(instance.url).pathname} HTTP/1.1`,
    'host: gateway',
    'connection: close',
    `authorization: Bearer ${token}`,
    'content-type: application/json',
    'accept: application/json',
    `content-length: ${body.length}`,
  ];
  const socket = open();
  socket.write(`${head.join('\r\n')}\r\n\r\n`);
  await fleet.cli('gateway', 'token', 'revoke', tokenId);
  const status = async () => (await fetch(instance.url, { headers: { authorization: `Bearer ${token}` } })).status;
  await expect.poll(status, { timeout: 10_000 }).toBe(401);

  socket.write(body);

  expect(await text(socket)).toMatch(/^HTTP\/1.1 401 .*token_revoked/s);
  expect(instance.journal({ tool: 'domain_create' })).toEqual([]);
});

test('pipelined requests are all answered', async () => {
  const socket = open();
  socket.write(READY.repeat(49) + READY.replace('host:', 'connection: close\r\nhost:'));

  expect((await text(socket)).match(/HTTP\/1.1 200/g)).toHaveLength(50);
});

test('a connection that pipelines without end is closed', async () => {
  const socket = open().resume();
  socket.on('error', () => {}).write(READY.repeat(1000));

  await expect.poll(() => socket.closed, { timeout: 10_000 }).toBe(true);
});

test('pipelined requests leave nothing behind when their connection drops', async () => {
  const growth = await growthMib(async () => {
    for (let round = 0; round < 100; round++) {
      const socket = open();
      socket.write(READY.repeat(60), () => socket.destroy());
      await once(socket, 'close');
    }
    await fetch(`${fleet.replica().url}/readyz`);
  });

  expect(growth).toBeLessThan(5);
});

test('huge tool names are not kept', async () => {
  const client = await new RawClient(instance.url, instance.owner.token).initialize();

  const growth = await growthMib(async () => {
    for (let n = 0; n < 20; n++) await client.call(String(n).padEnd(1_000_000, 'x'), {});
  });

  expect(growth).toBeLessThan(10);
});
