import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join, relative } from 'node:path';
import type { Director } from '../../gateway/store/directors.ts';
import { grantConsole, ticketLink } from '../../gateway/console/tickets.ts';
import { joinUrl } from '../../contracts/addresses.ts';
import { clientSnippets } from '../../contracts/client-snippets.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { parseDuration } from '../../contracts/duration.ts';
import { Failure } from '../../contracts/failure.ts';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import type { Instance } from '../../gateway/store/instances.ts';
import type { GatewayStore } from '../../gateway/store/store.ts';
import { tokenState } from '../../gateway/store/tokens.ts';
import { startAgent } from '../../instance-agent/agent.ts';
import { findEnrolment, joinGateway, saveEnrolment } from '../../instance-agent/link/enrolment.ts';
import type { ConfigOrigin } from '../../instance-agent/config/load.ts';
import { commandInstance } from '../../instance-agent/owner/client.ts';
import { takeWriterLock } from '../../instance-agent/writer-lock.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import { print } from '../cli/output.ts';
import { checkedConfig } from './agent.ts';
import { devFolder } from './data-folder.ts';
import { openReplica } from './gateway-start.ts';
import { serveUntilSignal, createLog, type ServerOptions } from './serving.ts';

const NAME = 'dev';
const OWNER_EMAIL = 'owner@postern.localhost';
const TOKEN_TTL_MS = parseDuration('30d');
const CONSOLE_TTL_MS = parseDuration('12h');

/** A gateway and an agent in one process, joined over the real channel. */
export async function dev(
  wrapped: string[],
  options: ServerOptions & { port: number; config?: string; rateLimit?: number },
): Promise<void> {
  const log = createLog(options);
  const dir = devFolder(options);
  const origin = checkedConfig(options);
  const [command, ...args] = wrapped;
  if (command !== undefined) origin.wrapped = { command, args, cwd: process.cwd() };
  refuseIfRunning(dir);

  const gateway = await openReplica(dir, { ...options, host: '127.0.0.1' }, log);
  const owner = await ownerOf(gateway.store);
  const instance = await joinedInstance(gateway.store, owner, dir, gateway.url);
  const token = await tokenFor(gateway.store, instance, dir);
  const consoleUrl = await consoleLink(gateway.store, owner, gateway.url);
  const agent = await startAgent({ dir, origin, log });
  serveUntilSignal(() => agent.close().then(() => gateway.close()), log);
  const url = await agent.ready;

  const snippets = clientSnippets('postern', url, token).flatMap(({ client, place, text }) => [
    '',
    `${client} (${place}):`,
    `  ${text}`,
  ]);
  const journal = `${invocation()} journal list${options.dir === undefined ? '' : ` --dir ${dir}`}`;
  const troubles = options.json ? [] : await troublesOf(dir, origin);
  const lines = [
    troubles.length === 0 ? 'Postern is ready.' : 'Postern is running, but some tools are missing. See below.',
    '',
    `URL:      ${url}`,
    `Token:    ${token}`,
    `Console:  ${consoleUrl} (signs you in, once)`,
    ...snippets,
    '',
    `To see who changed what: ${journal}`,
    'To stop: Ctrl-C',
    ...troubles,
  ];
  print(options, { event: 'ready', url, token, consoleUrl, gatewayDir: dir, agentDir: dir }, ...lines);
}

/** A checkout has no `postern` on the `PATH`. */
function invocation(): string {
  const [, script = ''] = process.argv;
  return script.endsWith('.js') ? `node ${relative(process.cwd(), script)}` : 'postern';
}

/** Lines on each source that should be serving and is not. */
async function troublesOf(dir: string, { file, explicit }: ConfigOrigin): Promise<string[]> {
  const { sources } = await commandInstance(dir, 'tools.overview', { file, explicit });
  return sources
    .filter(({ state }) => state === 'failing' || state === 'left_out')
    .flatMap(({ name, detail }) => [
      '',
      `The source "${name}" is not working:`,
      ...(detail?.split('\n').map((line) => `  ${line}`) ?? []),
    ]);
}

/** Checked before anything is changed, since the running one's address is on record there. */
function refuseIfRunning(dir: string): void {
  if (!existsSync(dir)) return;
  const lock = takeWriterLock(dir, 3000);
  if (!lock) throw new Failure(`"postern dev" is already running in ${dir}. Stop it first, or use another --dir.`);
  lock.release();
}

async function ownerOf({ directors }: GatewayStore): Promise<Director> {
  return (
    (await directors.byEmail(OWNER_EMAIL)) ??
    directors.add({ email: OWNER_EMAIL, name: userInfo().username, role: 'owner' })
  );
}

async function joinedInstance(
  { instances }: GatewayStore,
  owner: Director,
  dir: string,
  gatewayUrl: string,
): Promise<Instance> {
  const { joinLinkMs } = DEFAULT_LIMITS;
  const instance =
    (await instances.byName(NAME)) ?? (await instances.add({ name: NAME, ownerId: owner.id, joinLinkMs })).instance;
  const enrolment = findEnrolment(dir);
  if (enrolment?.instanceId === instance.id) saveEnrolment(dir, { ...enrolment, gatewayUrl });
  else
    await joinGateway(
      dir,
      new URL(joinUrl(gatewayUrl, await instances.rejoin(instance.id, joinLinkMs))),
      createDispatcher(),
    );
  return instance;
}

async function consoleLink(store: GatewayStore, owner: Director, gatewayUrl: string): Promise<string> {
  const expiresAt = Date.now() + CONSOLE_TTL_MS;
  const grantId = await grantConsole(store, owner, expiresAt);
  return ticketLink(store, gatewayUrl, { grantId, expiresAt }, CONSOLE_TTL_MS);
}

/** The token of the last run is shown again while it works, so that what was pasted into a client stays right. */
async function tokenFor({ tokens }: GatewayStore, instance: Instance, dir: string): Promise<string> {
  const file = join(dir, DATA_FILES.devToken);
  const kept = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const found = await tokens.resolve(kept);
  if (found && tokenState(found.token, found.director, Date.now() + TOKEN_TTL_MS / 2) === 'active') return kept;
  const { secret } = await tokens.create({
    directorId: instance.ownerId,
    instanceId: instance.id,
    scopes: ['read', 'write'],
    ttlMs: TOKEN_TTL_MS,
  });
  writeFileSync(file, secret, { mode: 0o600 });
  return secret;
}
