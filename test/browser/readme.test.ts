/* Runs the README's set-up as written. The names, the ports, /etc/caddy and the service manager are the test's own. */
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { auth, type OAuthClientProvider } from '@modelcontextprotocol/sdk/client/auth.js';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Page } from 'playwright-core';
import { Agent } from 'undici';
import { beforeAll, expect, test } from 'vitest';
import { newPage } from '../harness/browser.ts';
import { Machine } from '../harness/machine.ts';
import { BUILT_BINARY, freePort, tempFolder } from '../harness/postern.ts';
import { outputOf, startProcess } from '../harness/process.ts';
import { onCleanUp } from '../harness/scratch.ts';
import { provideServers } from '../harness/server-programs.ts';

const README = readFileSync(new URL('../../README.md', import.meta.url), 'utf8');
const SECTION = /^## From two machines to claude\.ai$(.*?)^## /ms.exec(README)?.[1] ?? '';
const [ON_GATEWAY = [], ON_AGENT = [], ...ELSEWHERE] = [...SECTION.matchAll(/^```sh\n(.*?)\n```$/gms)].map(
  ([, block = '']) => block.split('\n'),
);

const tls = tempFolder();
const [certificate, key] = [join(tls, 'fullchain.pem'), join(tls, 'privkey.pem')];
let trustingFetch: typeof fetch;

beforeAll(async () => {
  await provideServers('caddy', 'nginx');
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost';
  await outputOf('openssl', [...request.split(' '), '-out', certificate, '-keyout', key]);
  const dispatcher = new Agent({ connect: { ca: readFileSync(certificate) } });
  onCleanUp(() => dispatcher.destroy());
  trustingFetch = (url, init) => fetch(url, { ...init, dispatcher } as unknown as RequestInit);
});

/** Each starts the config that `gateway init` wrote, on loopback and with the test's certificate. */
const proxies = {
  Caddy({ home }: Machine) {
    const file = join(home, 'caddy/Caddyfile');
    const site = readFileSync(file, 'utf8').replace('{', `{\n bind 127.0.0.1\n tls ${certificate} ${key}`);
    writeFileSync(file, `{\n admin off\n auto_https off\n}\n${site}`);
    startProcess('caddy', ['run', '--config', file], { env: { PATH: process.env.PATH, HOME: home } });
  },
  nginx({ home }: Machine) {
    const site = readFileSync(join(home, '.local/share/postern/nginx.conf'), 'utf8')
      .replace('listen ', 'listen 127.0.0.1:')
      .replaceAll('/etc/letsencrypt/live/localhost', tls);
    const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((use) => `${use}_temp_path ${use};`);
    const main = 'daemon off; master_process off; pid nginx.pid; error_log stderr; events {}';
    writeFileSync(join(home, 'nginx.conf'), `${main} http { access_log off; ${folders.join(' ')} ${site} }`);
    startProcess('nginx', ['-e', 'stderr', '-p', home, '-c', 'nginx.conf']);
  },
};

function bareMachine(env: Record<string, string>) {
  const machine = new Machine(env);
  machine.provide('postern', `exec '${process.execPath}' '${BUILT_BINARY}' "$@"`);
  machine.provide('sudo', 'exec "$@"');
  mkdirSync(join(machine.home, 'caddy'));
  const type = (line: string) => {
    const command = line.replace('/etc/caddy', join(machine.home, 'caddy'));
    expect(command).not.toContain('/etc');
    return outputOf('sh', ['-c', command], { cwd: machine.home, env: machine.env });
  };
  return { machine, type };
}

/** Connects from the bare URL as a client does: by registering, and sending the person to consent. */
async function connect(serverUrl: string, page: Page): Promise<Client> {
  const listener = createServer((_, response) => response.end('Connected')).listen(0, '127.0.0.1');
  onCleanUp(() => listener.close().closeAllConnections());
  await once(listener, 'listening');
  const redirectUrl = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/callback`;
  const kept: {
    client?: Awaited<ReturnType<OAuthClientProvider['clientInformation']>>;
    tokens?: Awaited<ReturnType<OAuthClientProvider['tokens']>>;
    verifier: string;
  } = { verifier: '' };
  const authProvider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: {
      client_name: 'Test client',
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      token_endpoint_auth_method: 'none',
    },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    async redirectToAuthorization(url) {
      await page.goto(url.href);
    },
  };
  await auth(authProvider, { serverUrl, fetchFn: trustingFetch });
  const callback = page.waitForRequest((request) => request.url().startsWith(redirectUrl));
  await page.getByRole('button', { name: 'Allow' }).click();
  const authorizationCode = new URL((await callback).url()).searchParams.get('code') ?? '';
  await auth(authProvider, { serverUrl, authorizationCode, fetchFn: trustingFetch });

  const client = new Client({ name: 'test-client', version: '1.0.0' });
  onCleanUp(() => client.close());
  await client.connect(new StreamableHTTPClientTransport(new URL(serverUrl), { authProvider, fetch: trustingFetch }));
  return client;
}

test('the set-up is at most six commands, one to a line', () => {
  const commands = [...ON_GATEWAY, ...ON_AGENT, ...ELSEWHERE.flat()];

  expect(commands.length).toBeLessThanOrEqual(6);
  expect(commands.filter((line) => /[;&|]/.test(line))).toEqual([]);
});

test.each(['Caddy', 'nginx'] as const)('they lead to an attributed write behind %s', async (proxy) => {
  const origin = `https://localhost:${await freePort()}`;
  const gateway = bareMachine({ POSTERN_PORT: String(await freePort()) });
  const agent = bareMachine({ NODE_EXTRA_CA_CERTS: certificate });

  let printed = '';
  for (const line of ON_GATEWAY) printed += await gateway.type(line.replace('https://gateway.example.com', origin));
  const printedUrl = (path: string) => new RegExp(`${origin}/${path}/\\S+`).exec(printed)?.[0] ?? '';
  expect(gateway.machine.calls).toContain('systemctl --user restart postern-gateway.service');
  expect(gateway.machine.calls.at(-1)).toBe('systemctl reload caddy');
  gateway.machine.startUnit('postern-gateway');
  proxies[proxy](gateway.machine);
  await expect.poll(async () => (await trustingFetch(`${origin}/readyz`)).status, { timeout: 45_000 }).toBe(200);

  for (const line of ON_AGENT) await agent.type(line.replace('JOIN_LINK', printedUrl('join')));
  await agent.machine.startUnit('postern-agent').printed('stdout', /Serving at/);

  const page = await newPage({ ignoreHTTPSErrors: true });
  await page.goto(printedUrl('invite'));
  await page.getByLabel('New password').fill('a postern opens from the inside');
  await page.getByRole('button', { name: 'Set password' }).click();
  await page.waitForURL((url) => url.href !== printedUrl('invite'));
  const client = await connect(printedUrl('mcp'), page);
  await client.callTool({ name: 'domain_create', arguments: { domain: 'notes' } });
  const value = 'x'.repeat(100_000);
  const written = await client.callTool({ name: 'record_put', arguments: { domain: 'notes', key: 'first', value } });

  expect(written.isError).toBeFalsy();
  const entries = (await agent.type('postern journal list --tool record_put --json')).trimEnd().split('\n');
  expect(JSON.parse(entries.at(-1) ?? '')).toMatchObject({ actor: { name: 'ada' }, via: { kind: 'remote' } });
});
