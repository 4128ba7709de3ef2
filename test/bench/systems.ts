/* The systems that can be measured. Each starts its own processes on loopback, around the same echo server. */
import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { request } from 'undici';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { JournalReader } from '../../journal/reader.ts';
import { freePort, run, serve, tempFolder } from '../harness/postern.ts';
import { startRedis } from '../harness/redis.ts';
import { onCleanUp } from '../harness/scratch.ts';
import { provideServers } from '../harness/server-programs.ts';
import type { Endpoint } from './client.ts';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const ECHO_SERVER = here('echo-server.mjs');

/** High enough never to refuse. The bucket is still checked on every request. */
const RATE_LIMIT = '1000000';
const LISTEN_TIMEOUT_MS = 30_000;

/** With `profileTo`, a path without extension, Postern's processes each leave a CPU profile there when they end. */
export type System = (profileTo?: string) => Promise<[Endpoint, ...Endpoint[]]>;

interface PosternSetup {
  /** Two replicas on Redis, the agent on one and the callers on the other. */
  redis?: true;
  /** Settings of the wrapped server, as in `postern.json`. */
  source?: object;
  /** A module in place of the wrapped server. */
  module?: true;
  /** Each has its own Director, agent and endpoint. */
  instances?: number;
}

export function postern({ redis, source, module, instances = 1 }: PosternSetup = {}): System {
  return async (profileTo) => {
    const dir = tempFolder();
    if (redis) await provideServers('redis');
    const bus = redis ? ['--redis', (await startRedis()).url] : [];
    const replica = ['gateway', 'start', '--dir', dir, '--port', '0', '--rate-limit', RATE_LIMIT, ...bus];
    const manage = async (...args: string[]) => {
      const outcome = await run(['gateway', ...args, '--dir', dir, '--json']);
      if (outcome.code !== 0) throw new Error(outcome.stderr);
      return outcome.json[0] as { joinUrl: string; token: string };
    };

    const holder = await startPostern('gateway', replica, profileTo);
    const echo = { command: process.execPath, args: [ECHO_SERVER], prefix: '', ...source };
    const config = module ? { modules: { own: here('echo-module.mjs') } } : { mcpServers: { echo } };

    const addInstance = async (name: string): Promise<Endpoint> => {
      const director = `${name}@example.com`;
      await manage('director', 'add', director, '--name', name);
      const { joinUrl } = await manage('instance', 'add', name, '--director', director);
      const { token } = await manage('token', 'create', '--director', director, '--instance', name);
      const agentDir = tempFolder();
      writeFileSync(join(agentDir, 'postern.json'), JSON.stringify(config));
      await startPostern('agent', ['agent', 'start', '--dir', agentDir, '--join', joinUrl], profileTo);
      const journal = JournalReader.open(join(agentDir, DATA_FILES.instance));
      onCleanUp(() => journal.close());
      return { url: `/mcp/${name}`, token, journalSize: () => journal.tree.lastSeq() };
    };
    const endpoints: Awaited<ReturnType<System>> = [await addInstance('bench')];
    while (endpoints.length < instances) endpoints.push(await addInstance(`bench-${endpoints.length}`));
    // Started last, so that the join links name the first replica.
    const front = redis ? await startPostern('front', replica, profileTo) : holder;
    for (const endpoint of endpoints) endpoint.url = front + endpoint.url;
    return endpoints;
  };
}

async function startPostern(role: string, args: string[], profileTo: string | undefined): Promise<string> {
  if (profileTo === undefined) return (await serve(args)).ready.url;
  const profiled = ['--cpu-prof', '--cpu-prof-dir', profileTo, '--cpu-prof-name', `${role}.cpuprofile`];
  const server = await serve([...profiled, here('../../dist/ops/postern.js'), ...args], {
    executable: process.execPath,
  });
  // Node writes the profile only on an orderly exit.
  onCleanUp(() => server.kill('SIGTERM'));
  return server.ready.url;
}

/** Stateful, and without the store of events for replay that it keeps by default. */
export const mcpProxy: System = () =>
  startPeer((port) => [
    here('../../node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs'),
    '--host',
    '127.0.0.1',
    '--port',
    port,
    '--server',
    'stream',
    '--no-eventStore',
    '--',
    process.execPath,
    ECHO_SERVER,
  ]);

/** Stateful and silent. By default it starts a server for each request and logs each message. */
export const supergateway: System = () =>
  startPeer((port) => [
    '--import',
    here('loopback-only.mjs'),
    here('../../node_modules/supergateway/dist/index.js'),
    '--port',
    port,
    '--outputTransport',
    'streamableHttp',
    '--stateful',
    '--logLevel',
    'none',
    '--stdio',
    `exec "${process.execPath}" "${ECHO_SERVER}"`,
  ]);

export function direct(kind: 'sdk-1' | 'sdk-2' | 'sdk-2-stateless'): System {
  return () => startPeer((port) => [here('direct-server.mjs'), kind, port]);
}

async function startPeer(nodeArguments: (port: string) => string[]): Promise<[Endpoint]> {
  const port = await freePort();
  // Not `startProcess`, which closes the input: supergateway takes that as the order to exit.
  const peer = spawn(process.execPath, nodeArguments(String(port)), { stdio: ['pipe', 'ignore', 'inherit'] });
  onCleanUp(() => peer.kill('SIGKILL'));
  const origin = `http://127.0.0.1:${port}`;
  const deadline = Date.now() + LISTEN_TIMEOUT_MS;
  while (!(await answers(origin))) {
    if (Date.now() > deadline) throw new Error(`${peer.spawnargs.join(' ')} does not listen at ${origin}.`);
    await sleep(100);
  }
  return [{ url: `${origin}/mcp` }];
}

function answers(origin: string): Promise<boolean> {
  return request(origin).then(
    ({ body }) => body.dump().then(() => true),
    () => false,
  );
}
