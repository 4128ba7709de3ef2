/*
 *   callers ─► nginx ─► two replicas ─link─► Redis, PostgreSQL
 *   agents ─link─┘
 */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Dispatcher, Pool } from 'undici';
import { DATA_FILES } from '../../contracts/data-files.ts';
import type { Limits } from '../../contracts/limits.ts';
import { openGatewayStore } from '../../gateway/store/store.ts';
import { readEnrolment, saveEnrolment } from '../../instance-agent/link/enrolment.ts';
import { commandInstance } from '../../instance-agent/owner/client.ts';
import { startBalancer } from '../harness/balancer.ts';
import { type Account, Fleet, type Instance, type Replica } from '../harness/fleet.ts';
import { type PostgresServer, startPostgres } from '../harness/postgres.ts';
import { type RedisServer, startRedis } from '../harness/redis.ts';
import { ERAS } from '../harness/rpc.ts';
import { freePort, onCleanUp, tempFolder } from '../harness/scratch.ts';
import { providePrograms } from '../harness/server-programs.ts';
import { Service } from '../harness/service.ts';
import type { Seat } from './client.ts';
import { Link } from './link.ts';

const INSTANCES = ['north', 'south', 'west'];
const REPLY_TIMEOUT_MS = 30_000;

const fixture = (name: string) => fileURLToPath(new URL(`../fixtures/${name}.mjs`, import.meta.url));

export interface Tenant {
  instance: Instance;
  /** Between its agent and nginx. */
  link: Link;
  effectLog: string;
  seats: Seat[];
}

export interface Stage {
  redis: RedisServer;
  postgres: PostgresServer;
  replicas: { service: Replica; toRedis: Link; toPostgres: Link }[];
  tenants: Tenant[];
  /** Connections to nginx. */
  pool: Dispatcher;
  balancerLog: () => string;
}

export async function buildStage(limits: Partial<Limits> = {}): Promise<Stage> {
  await providePrograms('nginx', 'redis', 'postgres');
  const [redis, postgres] = await Promise.all([startRedis(), startPostgres()]);
  const dir = tempFolder();
  writeFileSync(join(dir, DATA_FILES.gatewayConfig), JSON.stringify({ limits }));
  const store = await openGatewayStore({ dir, database: postgres.url });
  onCleanUp(() => store.close());

  const replicas = await Promise.all([startReplica(dir, redis, postgres), startReplica(dir, redis, postgres)]);
  const services = replicas.map(({ service }) => service);
  const balancer = await startBalancer(services.map(({ url }) => url));
  const fleet = new Fleet({ dir, store, redis, database: postgres.url, storeArgs: [] }, services);
  // One token that is good at every instance, so that only the URL keeps its calls apart.
  const owner = await fleet.account('Owner');
  const tenants = await Promise.all(INSTANCES.map((name) => addTenant(fleet, name, owner, balancer.url, limits)));

  const pool = new Pool(balancer.url, { headersTimeout: REPLY_TIMEOUT_MS, bodyTimeout: REPLY_TIMEOUT_MS });
  onCleanUp(() => pool.destroy());
  return { redis, postgres, replicas, tenants, pool, balancerLog: balancer.log };
}

async function startReplica(dir: string, redis: RedisServer, postgres: PostgresServer) {
  const [toRedis, toPostgres, port] = await Promise.all([Link.to(redis.url), Link.to(postgres.url), freePort()]);
  const options = { dir, port, redis: toRedis.url, database: toPostgres.url, 'rate-limit': 1_000_000 };
  const args = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
  const service = Object.assign(new Service(['gateway', 'start', ...args]), { url: `http://127.0.0.1:${port}` });
  await service.start();
  return { service, toRedis, toPostgres };
}

async function addTenant(fleet: Fleet, name: string, owner: Account, url: string, limits: object): Promise<Tenant> {
  const effectLog = join(tempFolder(), 'effects.jsonl');
  writeFileSync(effectLog, '');
  const env = { EFFECTS: effectLog, PERSON: '${credential.PERSON}' };
  const config = {
    mcpServers: { wrapped: { command: process.execPath, args: [fixture('marking-server')], env, writes: 'parallel' } },
    modules: { module: fixture('touring-module') },
    records: true,
    handoffSeconds: 0.5,
    limits,
  };
  const instance = await fleet.addInstance(config, { name, owner, env: { EFFECTS: effectLog }, start: false });
  const link = await Link.to(url);
  saveEnrolment(instance.dir, { ...readEnrolment(instance.dir), gatewayUrl: link.url });

  const writers = [owner, await instance.person(`Ada of ${name}`, 'editor')];
  const viewer = await instance.person(`Vic of ${name}`, 'viewer', { sources: ['records', 'module'] });
  for (const { email: person, name: value } of writers) {
    await commandInstance(instance.dir, 'credential.set', { name: 'PERSON', value, person });
  }
  await instance.agent.start();
  const seats = [...writers, viewer].map((account, index) => ({
    instance: name,
    person: account.name,
    mayWrite: account !== viewer,
    token: account.token,
    era: ERAS[index % 2 === 0 ? 0 : 1],
  }));
  return { instance, link, effectLog, seats };
}
