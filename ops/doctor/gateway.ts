import { once } from 'node:events';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { describeError } from '../../contracts/failure.ts';
import type { Probe } from '../../contracts/probe.ts';
import { openGatewayStore } from '../../gateway/store/store.ts';
import { createClient } from '../../relay/bus/redis-connection.ts';
import { readGatewayConfig } from '../commands/gateway-config.ts';
import { checkDisk } from './disk.ts';
import { type Finding, ok, problem, skipped } from './findings.ts';
import { checkNetwork } from './network.ts';

const REDIS_WAIT_MS = 5000;

export interface GatewayPlace {
  dir: string;
  database?: string | undefined;
  redis?: string | undefined;
}

/** What the store says of its gateway. */
interface Identity {
  url: string | undefined;
  kids: string[];
}

export async function examineGateway(place: GatewayPlace): Promise<Finding[]> {
  const { dir, database, redis } = place;
  const local = [
    ...checkConfig(dir),
    ...checkDisk(dir, [DATA_FILES.gateway, 'gateway.env']),
    redis === undefined ? skipped('redis', 'None is named.') : await checkRedis(redis),
  ];
  let identity: Identity;
  try {
    identity = await readIdentity(place);
  } catch (error) {
    const cause = problem('store', 'store_unusable', describeError(error));
    return [...local, cause, skipped('url', 'The public URL is kept in the store.')];
  }
  const postgres = database !== undefined;
  const store = ok('store', `${postgres ? 'PostgreSQL' : 'SQLite'} answers.`, { postgres });
  if (identity.url === undefined) return [...local, store, problem('url', 'url_unset', 'There is no public URL.')];
  return [...local, store, ...(await checkNetwork(identity.url, (probe) => judgeReplica(probe, identity)))];
}

function checkConfig(dir: string): Finding[] {
  try {
    const { issuers } = readGatewayConfig(dir).config;
    const unset = issuers.flatMap(({ clientSecretEnv: name }) => (name && !process.env[name] ? [name] : []));
    if (unset.length === 0) return [ok('config', 'The settings are valid.', { issuers: issuers.length })];
    return unset.map((name) => problem('config', 'config_invalid', `${name}, an issuer's secret, is not set.`));
  } catch (error) {
    return [problem('config', 'config_invalid', describeError(error))];
  }
}

async function checkRedis(url: string): Promise<Finding> {
  try {
    const redis = createClient(url, {}).on('error', () => {});
    await once(redis, 'ready', { signal: AbortSignal.timeout(REDIS_WAIT_MS) }).finally(() => redis.disconnect());
    return ok('redis', 'Redis answers.');
  } catch (error) {
    return problem('redis', 'redis_unusable', describeError(error));
  }
}

async function readIdentity({ dir, database }: GatewayPlace): Promise<Identity> {
  const store = await openGatewayStore({ dir, database });
  try {
    const url = (await store.settings.get('publicUrl')) ?? (await store.settings.get('listenUrl'));
    return { url, kids: (await store.keys.list('assertion')).map(({ kid }) => kid) };
  } finally {
    await store.close();
  }
}

function judgeReplica(probe: Probe, { kids }: Identity): Finding[] {
  if (!probe.kids.some((kid) => kids.includes(kid)))
    return [problem('url', 'url_other_gateway', 'The gateway that answers there has the keys of another store.')];
  const detail = 'The reverse proxy is not trusted, so all callers are throttled as one address.';
  return probe.proxyDistrusted ? [problem('proxy', 'proxy_distrusted', detail)] : [];
}
