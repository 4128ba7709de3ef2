/*
 * Gateways and agents as real processes. Accounts, instances and tokens are made in this process, through the code that
 * the CLI uses, because starting the CLI costs more than most tests do.
 *
 *   const fleet = await startFleet();
 *   const instance = await fleet.addInstance({ mcpServers: { tools: toolsServer().config } });
 *   const ada = await instance.person('Ada', 'editor');
 *   const client = await connectV1(instance.url, ada.token);
 */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { joinUrl, mcpUrl } from '../../contracts/addresses.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import type { Entry } from '../../contracts/entry.ts';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import type { LocalRole, PlatformRole } from '../../contracts/roles.ts';
import { parseScopes } from '../../contracts/scopes.ts';
import { type GatewayStore, openGatewayStore } from '../../gateway/store/store.ts';
import { joinGateway } from '../../instance-agent/link/enrolment.ts';
import { commandInstance } from '../../instance-agent/owner/client.ts';
import { type EntryFilter, JournalReader } from '../../journal/reader.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import { type Outcome, run } from './postern.ts';
import { startPostgres } from './postgres.ts';
import { type RedisServer, startRedis } from './redis.ts';
import { freePort, onCleanUp, tempFolder } from './scratch.ts';
import { Service } from './service.ts';

const DAY_MS = 86_400_000;

export interface FleetOptions {
  /** More than one are joined by a Redis. */
  replicas?: number;
  store?: 'sqlite' | 'postgres';
  /** Out of reach by default. */
  rateLimit?: number;
  /** The content of `gateway.json`. */
  config?: object;
  /** Added to each replica's environment. */
  env?: NodeJS.ProcessEnv;
}

export interface InstanceOptions {
  name?: string;
  /** A new account by default. */
  owner?: Account;
  /** The replica that the agent connects to. The first by default. */
  replica?: number;
  /** Added to the agent's environment. */
  env?: NodeJS.ProcessEnv;
  /** False leaves the instance joined, with its agent not started. */
  start?: boolean;
}

export interface TokenOptions {
  /** As typed after `--scope`. "read write" by default. */
  scope?: string;
  ttlMs?: number;
  /** Unbound by default, except for an instance's people. */
  instanceId?: string | null;
}

/** A Director, with a token. */
export interface Account {
  directorId: string;
  name: string;
  email: string;
  token: string;
  tokenId: string;
}

export type Replica = Service & { readonly url: string };

export async function startFleet(options: FleetOptions = {}): Promise<Fleet> {
  const { replicas: count = 1, rateLimit = 1_000_000, config } = options;
  const dir = tempFolder();
  if (config) writeFileSync(join(dir, DATA_FILES.gatewayConfig), JSON.stringify(config));
  const [redis, database] = await Promise.all([
    count > 1 ? startRedis() : undefined,
    options.store === 'postgres' ? startPostgres().then(({ url }) => url) : undefined,
  ]);
  const store = await openGatewayStore({ dir, database });
  onCleanUp(() => store.close());

  const storeArgs = ['--dir', dir, ...(database ? ['--database', database] : [])];
  const args = [...storeArgs, '--rate-limit', String(rateLimit), ...(redis ? ['--redis', redis.url] : [])];
  const startReplica = async (): Promise<Replica> => {
    const port = await freePort();
    const service = new Service(['gateway', 'start', '--port', String(port), ...args], { env: options.env });
    await service.start();
    return Object.assign(service, { url: `http://127.0.0.1:${port}` });
  };
  return new Fleet(
    { dir, store, redis, database, storeArgs },
    await Promise.all(Array.from({ length: count }, startReplica)),
  );
}

export class Fleet {
  readonly dir: string;
  readonly store: GatewayStore;
  readonly redis: RedisServer | undefined;
  /** The URL of its PostgreSQL database, if it has one. */
  readonly database: string | undefined;
  readonly #storeArgs: string[];
  readonly #replicas: Replica[];
  #made = 0;

  constructor(
    parts: Pick<Fleet, 'dir' | 'store' | 'redis' | 'database'> & { storeArgs: string[] },
    replicas: Replica[],
  ) {
    this.dir = parts.dir;
    this.store = parts.store;
    this.redis = parts.redis;
    this.database = parts.database;
    this.#storeArgs = parts.storeArgs;
    this.#replicas = replicas;
  }

  /** A replica keeps its port when it restarts. */
  replica(index = 0): Replica {
    const replica = this.#replicas[index];
    if (!replica) throw new Error(`The fleet has no replica ${index}.`);
    return replica;
  }

  /** Runs the real CLI on the gateway's store, with `--json`. */
  cli(...args: string[]): Promise<Outcome> {
    return run([...args, ...this.#storeArgs, '--json']);
  }

  /** A new Director, who is a member of nothing. Names may repeat. */
  async account(name: string, { role, ...token }: TokenOptions & { role?: PlatformRole } = {}): Promise<Account> {
    const email = `director-${++this.#made}@example.com`;
    const { id } = await this.store.directors.add({ email, name, role });
    return this.token({ directorId: id, name, email }, token);
  }

  /** The same Director, with another token. */
  async token(account: Omit<Account, 'token' | 'tokenId'>, options: TokenOptions = {}): Promise<Account> {
    const { scope = 'read write', ttlMs = DAY_MS, instanceId = null } = options;
    const { directorId } = account;
    const made = await this.store.tokens.create({ directorId, instanceId, scopes: parseScopes(scope), ttlMs });
    return { ...account, token: made.secret, tokenId: made.token.id };
  }

  /** Joins a new instance whose `postern.json` is `config`, and starts its agent. */
  async addInstance(config: object = {}, options: InstanceOptions = {}): Promise<Instance> {
    const { name = `instance-${++this.#made}`, replica, env, start = true } = options;
    const owner = options.owner ?? (await this.account('Owner'));
    const { joinLinkMs } = DEFAULT_LIMITS;
    const { instance, joinCode } = await this.store.instances.add({ name, ownerId: owner.directorId, joinLinkMs });
    const link = joinUrl(this.replica(replica).url, joinCode);
    const dir = tempFolder();
    const dispatcher = createDispatcher();
    await joinGateway(dir, new URL(link), dispatcher).finally(() => dispatcher.destroy());

    const added = new Instance(this, { id: instance.id, name, dir, owner, joinUrl: link }, env);
    added.configure(config);
    if (start) await added.agent.start();
    return added;
  }
}

export class Instance {
  readonly id: string;
  readonly name: string;
  readonly dir: string;
  /** The first manager. */
  readonly owner: Account;
  /** The link that it joined with. */
  readonly joinUrl: string;
  /** Its MCP endpoint on the first replica. */
  readonly url: string;
  readonly agent: Service;
  readonly #fleet: Fleet;

  constructor(
    fleet: Fleet,
    parts: Pick<Instance, 'id' | 'name' | 'dir' | 'owner' | 'joinUrl'>,
    env?: NodeJS.ProcessEnv,
  ) {
    this.#fleet = fleet;
    this.id = parts.id;
    this.name = parts.name;
    this.dir = parts.dir;
    this.owner = parts.owner;
    this.joinUrl = parts.joinUrl;
    this.url = this.urlAt(0);
    this.agent = new Service(['agent', 'start', '--dir', this.dir], { env });
  }

  urlAt(replica: number): string {
    return mcpUrl(this.#fleet.replica(replica).url, this.name);
  }

  /** Writes `postern.json`. */
  configure(config: object): void {
    writeFileSync(join(this.dir, DATA_FILES.instanceConfig), JSON.stringify(config, null, 2));
  }

  /** A new Director who is a person here, with a token for this instance. */
  async person(
    name: string,
    role: LocalRole,
    options: TokenOptions & { sources?: string[]; expiresAt?: number } = {},
  ): Promise<Account & { personId: string }> {
    const { sources = null, expiresAt = null, ...token } = options;
    const account = await this.#fleet.account(name, { instanceId: this.id, ...token });
    const { email, directorId: accountId } = account;
    const { id } = await commandInstance(this.dir, 'people.add', { email, accountId, name, role, sources, expiresAt });
    return { ...account, personId: id };
  }

  /** Runs the real CLI on the agent's folder, with `--json`. */
  cli(...args: string[]): Promise<Outcome> {
    return run([...args, '--dir', this.dir, '--json']);
  }

  /** Oldest first. */
  journal(filter: EntryFilter = {}): Entry[] {
    const reader = JournalReader.open(join(this.dir, DATA_FILES.instance));
    try {
      return [...reader.entries(filter)];
    } finally {
      reader.close();
    }
  }
}
