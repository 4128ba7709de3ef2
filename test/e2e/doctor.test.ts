import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { beforeAll, describe, test } from 'vitest';
import { openGatewayStore } from '../../gateway/store/store.ts';
import { readEnrolment, saveEnrolment } from '../../instance-agent/link/enrolment.ts';
import { checkDisk } from '../../ops/doctor/disk.ts';
import type { Finding } from '../../ops/doctor/findings.ts';
import { checkNetwork } from '../../ops/doctor/network.ts';
import { socketPath } from '../../relay/local-socket.ts';
import { privateCertificate } from '../harness/certificate.ts';
import { type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { held, portOf, roundRobin, tunnelTo, WRONG_CLOCK } from '../harness/middleboxes.ts';
import { freePort, run, tempFolder } from '../harness/postern.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

let fleet: Fleet;
let passOn: RequestListener;
let tls: { port: number; certFile: string };

beforeAll(async () => {
  fleet = await startFleet();
  passOn = roundRobin([fleet.replica().url]);
  const { cert, key, certFile } = await privateCertificate('gateway.test');
  tls = { port: await portOf(createTlsServer({ cert, key }, passOn)), certFile };
});

const urlOf = async (listener: RequestListener) => `http://127.0.0.1:${await portOf(createServer(listener))}`;
const through = (proxy: string) => ({ HTTPS_PROXY: proxy, https_proxy: proxy, NO_PROXY: '', no_proxy: '' });
const codesOf = (findings: Finding[]) => findings.flatMap(({ code }) => code ?? []);

async function doctor(dir: string, env: NodeJS.ProcessEnv = {}, ...args: string[]) {
  const { code, json, stdout } = await run(['doctor', '--dir', dir, '--json', ...args], { env });
  return { code, problems: codesOf(json as Finding[]), findings: json as Finding[], stdout };
}

function redirect({ dir }: Instance, gatewayUrl: string): string {
  saveEnrolment(dir, { ...readEnrolment(dir), gatewayUrl });
  return dir;
}

const stoppedBehind = async (url: string) => redirect(await fleet.addInstance({}, { start: false }), url);

async function gatewayAt(publicUrl: string): Promise<string> {
  const dir = tempFolder();
  const store = await openGatewayStore({ dir });
  await store.settings.set('publicUrl', publicUrl).finally(() => store.close());
  return dir;
}

describe.concurrent("on an agent's folder, doctor", { timeout: 120_000 }, () => {
  test('passes a healthy agent without touching its channel, and notices when it has none', async ({ expect }) => {
    const instance = await fleet.addInstance({ mcpServers: { tools: toolsServer().config } });
    const before = await fleet.store.instances.byId(instance.id);

    const { code, stdout } = await run(['doctor', '--dir', instance.dir]);

    expect([code, stdout]).toEqual([0, expect.stringMatching(/ok +sources +tools is ready.*running and connected/s)]);
    expect(await fleet.store.instances.byId(instance.id)).toMatchObject({
      epoch: before?.epoch,
      holder: before?.holder,
    });

    await instance.agent.stop();
    redirect(instance, `http://127.0.0.1:${await freePort()}`);
    void instance.agent.start().catch(() => {});
    await expect.poll(() => existsSync(socketPath(instance.dir)), { timeout: 40_000 }).toBe(true);
    expect((await doctor(redirect(instance, fleet.replica().url))).problems).toEqual(['not_connected']);
  });

  test('finds a broken config, an open key, a buffering proxy, a wrong clock and a removal', async ({ expect }) => {
    const instance = await fleet.addInstance({}, { start: false });
    const dir = redirect(instance, await urlOf(roundRobin([fleet.replica().url], held)));
    writeFileSync(join(dir, 'postern.json'), '{ "mcpServers": ');
    chmodSync(join(dir, 'enrolment.json'), 0o644);
    await fleet.store.instances.remove(instance.id);

    const { code, problems, stdout } = await doctor(dir, WRONG_CLOCK);

    expect(problems).toEqual(['config_invalid', 'secrets_exposed', 'buffered', 'clock_off', 'key_refused']);
    expect([code, stdout]).toEqual([1, expect.stringContaining('proxy_buffering off')]);
  });

  test("takes the service's proxy, and tells a private CA from a wrong name", async ({ expect }) => {
    const { address, asked } = await tunnelTo(tls.port);
    const [dir, misnamed] = await Promise.all([stoppedBehind('https://gateway.test'), stoppedBehind('https://b.test')]);
    const trust = { NODE_EXTRA_CA_CERTS: tls.certFile };
    writeFileSync(join(dir, 'agent.env'), `https_proxy='${address}'\n`, { mode: 0o600 });

    expect((await doctor(dir, through(address))).problems).toEqual(['tls_untrusted']);
    expect(await doctor(dir, { ...trust, https_proxy: undefined })).toMatchObject({ code: 0, problems: [] });
    expect(asked).toEqual(new Set(['gateway.test:443']));
    expect((await doctor(misnamed, { ...through(address), ...trust })).problems).toEqual(['tls_name']);
  });

  test('tells apart a proxy that is misspelt, down or wants a password', async ({ expect }) => {
    const strict = createServer().on('connect', (_, socket: Socket) => socket.end('HTTP/1.1 407 Who\r\n\r\n'));
    const proxies = ['not a URL', `http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await portOf(strict)}`];
    const dir = await gatewayAt('https://gateway.test');

    const found = await Promise.all(proxies.map(async (proxy) => (await doctor(dir, through(proxy))).problems));

    expect(found).toEqual([['proxy_invalid'], ['proxy_unreachable'], ['proxy_refused']]);
  });

  test('finds failing sources, and bundles nothing that was planted', async ({ expect }) => {
    const loud = 'console.error(process.env.KEY, process.argv[1]); process.exit(1)';
    const instance = await fleet.addInstance(
      {
        mcpServers: {
          planted1: { command: process.execPath, args: ['-e', loud, 'planted-arg'], env: { KEY: 'planted-env' } },
          planted2: { url: `${fleet.replica().url}/planted?key=planted`, headers: { Authorization: 'planted' } },
          planted3: { command: '${PLANTED_UNSET}' },
        },
        tools: { planted_pattern: { policy: 'deny' } },
      },
      { start: false, name: 'planted-name', owner: await fleet.account('Planted Owner') },
    );
    const { email } = await instance.person('Planted Person', 'editor');
    await run(['credential', 'set', 'planted', '--dir', instance.dir], { stdin: 'planted-credential' });
    const { address } = await tunnelTo(tls.port);
    const env = { ...through(address.replace('//', '//planted:planted@')), NODE_EXTRA_CA_CERTS: tls.certFile };
    const file = join(tempFolder(), 'bundle.json');
    const stores = ['--redis', `redis://:planted@127.0.0.1:${await freePort()}`];
    stores.push('--database', `postgres://planted:planted@127.0.0.1:${await freePort()}/planted`);

    const { problems, stdout } = await doctor(
      redirect(instance, 'https://gateway.test'),
      env,
      ...stores,
      '--bundle',
      file,
    );

    const bundle = readFileSync(file, 'utf8');
    const ofAgent = ['config_invalid', 'source_failing', 'source_failing', 'source_left_out'];
    expect(problems).toEqual(['redis_unusable', 'store_unusable', ...ofAgent]);
    expect(codesOf((JSON.parse(bundle) as { findings: Finding[] }).findings)).toEqual(problems);
    expect(stdout).toContain('planted-arg');
    expect(stdout).not.toMatch(/:planted@/);
    const { privateKey } = readEnrolment(instance.dir);
    const secrets = ['planted', email, instance.owner.email, privateKey.d, instance.dir, 'gateway.test', '127.0.0.1'];
    expect(secrets.filter((secret) => bundle.toLowerCase().includes(secret.toLowerCase()))).toEqual([]);
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });
});

describe.concurrent("on a gateway's folder, doctor", { timeout: 120_000 }, () => {
  test('passes a healthy gateway, and finds a reverse proxy that it does not trust', async ({ expect }) => {
    expect(await doctor(fleet.dir)).toMatchObject({ code: 0, problems: [] });

    const forwarding = await urlOf((incoming, response) => {
      incoming.headers['x-forwarded-for'] = '192.0.2.1';
      passOn(incoming, response);
    });
    await fleet.store.settings.set('publicUrl', forwarding);

    expect((await doctor(fleet.dir)).problems).toEqual(['proxy_distrusted']);
  });

  test('finds an unknown key in gateway.json, and a URL that leads to another gateway', async ({ expect }) => {
    const dir = await gatewayAt(fleet.replica().url);
    writeFileSync(join(dir, 'gateway.json'), '{ "limit": {} }');

    expect((await doctor(dir)).problems).toEqual(['config_invalid', 'url_other_gateway']);
  });

  test('tells apart a URL that is down, is answered by a proxy, or has no TLS', async ({ expect }) => {
    const urls = [
      `http://127.0.0.1:${await freePort()}`,
      await urlOf((_, response) => response.writeHead(502).end()),
      fleet.replica().url.replace('http:', 'https:'),
    ];

    const found = await Promise.all(urls.map(async (url) => codesOf(await checkNetwork(url, () => []))));

    expect(found).toEqual([['url_unreachable'], ['url_not_gateway'], ['tls_handshake']]);
  });

  test('finds a disk with too little room, and a folder that is gone', ({ expect }) => {
    expect(codesOf(checkDisk(fleet.dir, [], 2 ** 60))).toEqual(['disk_full']);
    expect(codesOf(checkDisk(join(fleet.dir, 'gone'), []))).toEqual(['disk_unusable']);
  });
});
