import { mcpUrl } from '../../contracts/addresses.ts';
import type { Home, InstanceCard } from '../../contracts/console-api.ts';
import type { GatewayConfig } from '../../contracts/gateway-config.ts';
import type { Admission } from '../auth/admission.ts';
import { isoTime } from '../control/handler.ts';
import { type Director, handleOf } from '../store/directors.ts';
import { type Instance, stateOf } from '../store/instances.ts';
import type { GatewayStore } from '../store/store.ts';

export interface HomeParts {
  store: GatewayStore;
  admission: Admission;
  config: GatewayConfig;
  publicUrl: () => string;
}

/** All that the gateway itself knows of an account's instances. */
export async function homeOf({ store, admission, config, publicUrl }: HomeParts, director: Director): Promise<Home> {
  async function cardOf(instance: Instance): Promise<InstanceCard[]> {
    const { id, name, ownerId, manifestVersion, lastSeenAt } = instance;
    const owned = ownerId === director.id;
    const role = manifestVersion === 0 ? 'manager' : (await admission.memberOf(instance, director.id))?.role;
    if (!role) return [];
    const checkpoint = role === 'manager' ? await store.ledgers.of(id).latest() : undefined;
    const witnessed = checkpoint ? { size: checkpoint.size, at: new Date(checkpoint.at).toISOString() } : null;
    const url = mcpUrl(publicUrl(), name);
    return [{ name, url, state: stateOf(instance), lastSeenAt: isoTime(lastSeenAt), role, owned, witnessed }];
  }

  const { name, role, username } = director;
  const hasPassword = config.passwords && (await store.directors.passwordHash(director.id)) !== undefined;
  return {
    account: { name, login: handleOf(director), role, mayOwnInstances: username === null, hasPassword },
    publicUrl: publicUrl(),
    instances: (await Promise.all((await store.instances.listing(director.id)).map(cardOf))).flat(),
  };
}
