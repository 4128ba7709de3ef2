/* What stands between real agents and their gateways. Each test has an instance and a proxy of its own. */
import { cpSync } from 'node:fs';
import { createServer, type IncomingMessage, type RequestListener } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { beforeAll, describe, test } from 'vitest';
import { holderMark, mintCallId } from '../../contracts/call-id.ts';
import { readEnrolment, saveEnrolment } from '../../instance-agent/link/enrolment.ts';
import { privateCertificate } from '../harness/certificate.ts';
import { type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { type Deliver, held, portOf, roundRobin, stream, tunnelTo, WRONG_CLOCK } from '../harness/middleboxes.ts';
import { connectStdio } from '../harness/operations.ts';
import { RawClient, textOf } from '../harness/rpc.ts';
import { tempFolder } from '../harness/scratch.ts';
import { Service } from '../harness/service.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const patiently = { timeout: 40_000 };
const limits = { heartbeatMs: 500, channelDeadMs: 4000, reconnectMaxMs: 1000 };
const LARGE = '語'.repeat(1_500_000);
let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet({ replicas: 2, config: { limits } });
});

const balancer = (deliver?: Deliver) => roundRobin([fleet.replica(0).url, fleet.replica(1).url], deliver);

async function instanceBehind(gatewayUrl: string | undefined, env: NodeJS.ProcessEnv = {}) {
  const tools = toolsServer();
  const instance = await fleet.addInstance({ mcpServers: { tools: tools.config }, limits }, { start: false, env });
  if (gatewayUrl) saveEnrolment(instance.dir, { ...readEnrolment(instance.dir), gatewayUrl });
  await instance.agent.start();
  const client = new RawClient(instance.urlAt(1), instance.owner.token);
  const call = async (tool: string, text: string) => textOf((await client.call(tool, { text })).result);
  return { instance, tools, call };
}

const behind = async (listener: RequestListener) =>
  instanceBehind(`http://127.0.0.1:${await portOf(createServer(listener))}`);
const epochOf = async ({ id }: Instance) => (await fleet.store.instances.byId(id))?.epoch ?? 0;

/** A second agent, not yet started. The first is restarted for the copy to be made. */
async function agentOnCopyOf(instance: Instance): Promise<Service> {
  const copy = tempFolder();
  await instance.agent.stop();
  cpSync(instance.dir, copy, { recursive: true, filter: (path) => !path.endsWith('.sock') });
  await instance.agent.start();
  return new Service(['agent', 'start', '--dir', copy]);
}

describe.concurrent('the channel gets through', () => {
  test('a proxy that buffers every response, on one channel and with large payloads', async ({ expect }) => {
    const { instance, call } = await behind(balancer(held));
    const epoch = await epochOf(instance);

    const texts = [...Array.from({ length: 20 }, (_, n) => `call ${n}`), LARGE];
    const replies = await Promise.all(texts.map((text) => call('echo', text)));

    expect(replies.map((reply, n) => reply === texts[n])).not.toContain(false);
    expect(await epochOf(instance)).toBe(epoch);
    expect(instance.agent.process.stderr()).toContain('fetched in batches');
  });

  test('a balancer that answers 502, then 401, then cuts every stream after a while', async ({ expect }) => {
    const statuses = [502, 502, 401, 401];
    const pass = balancer();
    const { instance, tools, call } = await behind((incoming, response) => {
      const status = incoming.method === 'GET' ? statuses.shift() : undefined;
      if (status) return void response.writeHead(status).end('<h1>No</h1>');
      if (incoming.method === 'GET') setTimeout(() => response.destroy(), 2500).unref();
      pass(incoming, response);
    });
    const epoch = await epochOf(instance);
    const texts: string[] = [];

    while ((await epochOf(instance)) < epoch + 2) {
      const text = `write ${texts.length}`;
      texts.push(text);
      expect(await call('append', text)).toBe(text);
    }

    expect(tools.effects().map(({ text }) => text)).toEqual(texts);
  });

  test('a connection that goes silent without closing', async ({ expect }) => {
    const streams: IncomingMessage[] = [];
    const { tools, call } = await behind(
      balancer((answer, response) => streams.push(answer) && stream(answer, response)),
    );

    for (const answer of streams) if (answer.headers['content-type'] === 'text/event-stream') answer.unpipe();

    expect(await call('append', 'through')).toBe('through');
    expect(tools.eventsOf('through')).toEqual(['append']);
  });

  test('HTTPS_PROXY to a gateway with a private CA, with request bodies capped', async ({ expect }) => {
    const { cert, key, certFile } = await privateCertificate('gateway.test');
    const tlsPort = await portOf(createTlsServer({ cert, key }, balancer()));
    const { address, asked } = await tunnelTo(tlsPort);
    const env = {
      HTTPS_PROXY: address,
      https_proxy: address,
      NO_PROXY: 'other.test',
      no_proxy: 'other.test',
      NODE_EXTRA_CA_CERTS: certFile,
    };

    const { call } = await instanceBehind('https://gateway.test', env);

    expect((await call('echo', LARGE)) === LARGE).toBe(true);
    expect(asked).toEqual(new Set(['gateway.test:443']));
  });

  test('a clock that is hours off, and a sleep', async ({ expect }) => {
    const { instance, call } = await instanceBehind(undefined, WRONG_CLOCK);
    expect(await call('append', 'before')).toBe('before');

    process.kill(instance.agent.process.pid, 'SIGUSR2');

    await expect.poll(() => instance.agent.process.stderr(), patiently).toContain('asleep');
    expect(await call('append', 'after')).toBe('after');
  });

  test('a second agent with the same key, which takes over without flapping or a call running twice', async ({
    expect,
  }) => {
    const { instance, tools, call } = await instanceBehind(undefined);
    const second = await agentOnCopyOf(instance);

    await second.start();

    await expect.poll(() => instance.agent.process.stderr(), patiently).toContain('stands down');
    const epoch = await epochOf(instance);
    for (const end = performance.now() + 2 * limits.reconnectMaxMs; performance.now() < end;)
      await call('echo', 'busy');
    expect([await call('append', 'once'), tools.eventsOf('once'), await epochOf(instance)]).toEqual([
      'once',
      ['append'],
      epoch,
    ]);
  });

  test('an agent on a copy of the folder, and neither says of an id from the time of the other that it never started', async ({
    expect,
  }) => {
    const { instance } = await instanceBehind(undefined);
    const client = new RawClient(instance.url, instance.owner.token);
    const newId = () => mintCallId(holderMark(instance.id, instance.owner.directorId));
    const statusOf = async (operationId: string) =>
      (await client.call('op_status', { operationId })).result?.structuredContent;
    const second = await agentOnCopyOf(instance);
    const ofOriginal = newId();

    await second.start();
    await expect.poll(() => instance.agent.process.stderr(), patiently).toContain('stands down');
    await expect.poll(() => statusOf(ofOriginal), patiently).toMatchObject({ status: 'unknown' });
    await expect.poll(() => statusOf(newId()), patiently).toMatchObject({ status: 'not_started' });
    const ofCopy = newId();
    const local = await connectStdio(instance.dir);
    expect((await local.callTool('op_status', { operationId: ofCopy })).structuredContent).toMatchObject({
      status: 'unknown',
    });
    await second.stop();
    await expect.poll(() => statusOf(ofCopy), patiently).toMatchObject({ status: 'unknown' });
    await expect.poll(() => statusOf(newId()), patiently).toMatchObject({ status: 'not_started' });
  });
});
