/* Serves through the balancer configs in ops/deploy, changed only in their addresses, certificate and log. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, fetch } from 'undici';
import { beforeAll, expect, test } from 'vitest';
import { readEnrolment, saveEnrolment } from '../../instance-agent/link/enrolment.ts';
import { startBalancer } from '../harness/balancer.ts';
import { privateCertificate } from '../harness/certificate.ts';
import { type Fleet, startFleet } from '../harness/fleet.ts';
import { run } from '../harness/postern.ts';
import { startProcess } from '../harness/process.ts';
import { freePort, onCleanUp, tempFolder } from '../harness/scratch.ts';
import { provideServers } from '../harness/server-programs.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const patiently = { timeout: 45_000 };
let fleet: Fleet;
let tls: Awaited<ReturnType<typeof privateCertificate>>;

beforeAll(async () => {
  await provideServers('redis', 'caddy', 'nginx');
  [fleet, tls] = await Promise.all([startFleet({ replicas: 2 }), privateCertificate()]);
});

const shipped = (name: string) => readFileSync(new URL(`../../ops/deploy/${name}`, import.meta.url), 'utf8');
const hostOf = (replica: number) => new URL(fleet.replica(replica).url).host;

const balancers = {
  nginx: async () => (await startBalancer([fleet.replica(0).url, fleet.replica(1).url], tls)).url,
  async Caddy() {
    const [home, port] = [tempFolder(), await freePort()];
    const site = shipped('Caddyfile')
      .replace('gateway-a:8787 gateway-b:8787', `${hostOf(0)} ${hostOf(1)}`)
      .replace('{\n', `{\n bind 127.0.0.1\n tls ${tls.certFile} ${tls.keyFile}\n`);
    writeFileSync(join(home, 'Caddyfile'), `{\n admin off\n auto_https off\n}\n${site}`);
    const env = { PATH: process.env.PATH, HOME: home, DOMAIN: `localhost:${port}` };
    startProcess('caddy', ['run', '--config', join(home, 'Caddyfile')], { env });
    return `https://localhost:${port}`;
  },
};

// Debian's Caddy is too old to fail over, so no replica restarts behind it.
test.each([
  ['nginx', [0, 1]],
  ['Caddy', []],
] as const)(
  '%s passes streams on, and every write is answered and runs once while the replicas %j restart',
  { timeout: 240_000 },
  async (name, restarted) => {
    const origin = await balancers[name]();
    const dispatcher = new Agent({ connect: { ca: tls.cert } });
    onCleanUp(() => dispatcher.destroy());
    await expect.poll(async () => (await fetch(`${origin}/readyz`, { dispatcher })).status, patiently).toBe(200);
    const tools = toolsServer();
    const env = { NODE_EXTRA_CA_CERTS: tls.certFile };
    const instance = await fleet.addInstance({ mcpServers: { tools: tools.config } }, { start: false, env });
    saveEnrolment(instance.dir, { ...readEnrolment(instance.dir), gatewayUrl: origin });
    await instance.agent.start();
    expect(await run(['doctor', '--dir', instance.dir], { env })).toMatchObject({ code: 0 });

    const progress = { restarting: true };
    const restarts = (async () => {
      for (const replica of restarted.map((index) => fleet.replica(index)))
        await replica.stop().then(() => replica.start());
    })().finally(() => (progress.restarting = false));
    const texts: string[] = [];
    const unanswered: string[] = [];
    while (progress.restarting || texts.length < 10) {
      const text = `write ${texts.length}`;
      texts.push(text);
      const params = { name: 'append', arguments: { text } };
      const response = await fetch(`${origin}/mcp/${instance.name}`, {
        dispatcher,
        method: 'POST',
        headers: {
          authorization: `Bearer ${instance.owner.token}`,
          'content-type': 'application/json',
          accept: 'application/json, text/event-stream',
        },
        body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }),
      });
      const body = await response.text();
      if (!body.includes(`"${text}"`)) unanswered.push(`${text}: ${response.status} ${body}`);
    }
    await restarts;

    expect(unanswered).toEqual([]);
    expect(tools.effects().map(({ text }) => text)).toEqual(texts);
  },
);
