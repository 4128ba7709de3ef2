import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { type AddressInfo, connect } from 'node:net';
import { pipeline } from 'node:stream';
import { MockAgent } from 'undici';
import { beforeAll, describe, expect, test } from 'vitest';
import { readEnrolment, saveEnrolment } from '../../instance-agent/link/enrolment.ts';
import { guardedFetch, post } from '../../relay/http-client.ts';
import { objectionTo } from '../../relay/redirects.ts';
import { privateCertificate } from '../harness/certificate.ts';
import { portOf } from '../harness/middleboxes.ts';
import { BUILT_BINARY, run, serve, tempFolder } from '../harness/postern.ts';
import { startProcess } from '../harness/process.ts';
import { onCleanUp } from '../harness/scratch.ts';

test.each([
  ['https://example.com', 'https://gateway.example.com:8443', undefined],
  ['http://a.example.co.uk', 'https://b.example.co.uk', undefined],
  ['http://127.0.0.1:1', 'http://127.0.0.1:2', undefined],
  ['https://example.com', 'http://example.com', 'is less secure'],
  ['http://example.com', 'ftp://example.com', 'is less secure'],
  ['https://example.com', 'https://example.com.example.org', 'is another site'],
  ['https://one.co.uk', 'https://other.co.uk', 'is another site'],
  ['https://one.github.io', 'https://other.github.io', 'is another site'],
  ['https://192.0.2.1', 'https://198.51.2.1', 'is another site'],
])('a redirect from %s to %s: %s', async (from, to, objection) => {
  expect(await objectionTo(new URL(from), new URL(to))).toBe(objection);
});

test('plain HTTP off loopback is refused unless it was allowed', async () => {
  const dispatcher = new MockAgent();
  dispatcher.disableNetConnect();
  const url = new URL('http://gateway.test/');
  dispatcher.get(url.origin).intercept({ path: '/', method: 'POST' }).reply(204).times(2);
  const message = { body: '', contentType: 'text/plain', timeoutMs: 1000 };

  await expect(post(dispatcher, url, message)).rejects.toThrow('--allow-http');
  await expect(guardedFetch(url, { dispatcher, method: 'POST' })).rejects.toThrow('--allow-http');
  expect(await post(dispatcher, url, { ...message, allowHttp: true })).toMatchObject({ status: 204 });
  expect((await guardedFetch(url, { dispatcher, method: 'POST', allowHttp: true })).status).toBe(204);
});

async function listen(handle: (incoming: IncomingMessage, response: ServerResponse) => void): Promise<string> {
  const server = createServer(handle).listen(0, '127.0.0.1');
  onCleanUp(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const redirectTo = (origin: string, status = 308) =>
  listen(({ url }, response) => response.writeHead(status, { location: origin + url }).end('Moved'));

describe('an agent', () => {
  const gatewayDir = tempFolder();
  let gateway: string;
  let instances = 0;

  beforeAll(async () => {
    gateway = (await serve(['gateway', 'start', '--port', '0', '--dir', gatewayDir])).ready.url;
    await run(['gateway', 'director', 'add', 'ada@example.com', '--name', 'Ada', '--dir', gatewayDir]);
  });

  async function joinThrough(origin: string, flags: string[] = [], env = {}) {
    const add = ['gateway', 'instance', 'add', `box${instances++}`, '--director', 'ada@example.com'];
    const [{ joinUrl }] = (await run([...add, '--dir', gatewayDir, '--json'])).json as [{ joinUrl: string }];
    const dir = tempFolder();
    return {
      dir,
      ...(await run(['agent', 'join', joinUrl.replace(gateway, origin), '--dir', dir, ...flags], { env })),
    };
  }

  test('joins, connects, publishes and asks through one redirect within the site', async () => {
    const { dir } = await joinThrough(await redirectTo(gateway));
    await serve(['agent', 'start', '--dir', dir]);

    const asked = await run(['people', 'add', 'nobody@example.com', '--name', 'N', '--role', 'viewer', '--dir', dir]);

    expect(asked.stderr).toContain('has no account for nobody@example.com');
  });

  test('follows neither a second redirect nor a 303', async () => {
    const twice = await joinThrough(await redirectTo(await redirectTo(gateway)));
    const seeOther = await joinThrough(await redirectTo(gateway, 303));

    expect(twice.stderr).toContain('is a second redirect');
    expect(seeOther.stderr).toContain(`redirected (303) to ${gateway}/join/`);
  });

  test('sends nothing to another site, and names it', async () => {
    let requests = 0;
    const stranger = (await listen((_, response) => response.end(String(++requests)))).replace(
      '127.0.0.1',
      'localhost',
    );
    const gatewayUrl = await redirectTo(stranger);
    const { dir } = await joinThrough(gateway);
    saveEnrolment(dir, { ...readEnrolment(dir), gatewayUrl });

    const agent = startProcess(process.execPath, [BUILT_BINARY, 'agent', 'start', '--dir', dir]);

    expect(await agent.printed('stderr', /redirected .* another site/)).toContain(stranger);
    expect((await joinThrough(gatewayUrl)).stderr).toContain('is another site');
    expect(requests).toBe(0);
  });

  test('that cannot join is told what to mend', async () => {
    const untrusted = await portOf(createTlsServer(await privateCertificate()));
    const failing = await listen((_, response) => response.writeHead(502).end());

    expect((await joinThrough(`https://127.0.0.1:${untrusted}`)).stderr).toContain('NODE_EXTRA_CA_CERTS');
    expect((await joinThrough(failing)).stderr).toContain('answered 502. Check that the gateway is running');
  });

  test('remembers --allow-http', async () => {
    // The name is never looked up: this proxy stands for the network, and leads every tunnel to the gateway.
    const proxy = createServer().on('connect', (_, socket) => {
      const upstream = connect(Number(new URL(gateway).port), '127.0.0.1');
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(socket, upstream, socket, () => {});
    });
    onCleanUp(() => void proxy.close());
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    const env = { http_proxy: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`, no_proxy: '' };

    expect((await joinThrough('http://gateway.test', [], env)).stderr).toContain('--allow-http');
    const { dir } = await joinThrough('http://gateway.test', ['--allow-http'], env);

    expect((await serve(['agent', 'start', '--dir', dir], { env })).ready.url).toContain('/mcp/box');
  });
});
