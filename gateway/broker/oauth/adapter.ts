import Provider, { type Adapter, type AdapterPayload, errors } from 'oidc-provider';
import type { Directory } from '../../../contracts/directory.ts';
import type { Limits } from '../../../contracts/limits.ts';
import { isScope } from '../../../contracts/scopes.ts';
import { scopesWithin } from '../consent/scopes.ts';
import type { Artifacts } from '../store.ts';

interface AdapterOptions {
  artifacts: Artifacts;
  directory: Directory;
  limits: Limits;
}

/** Longer than any authorization code or device code lives. */
const CODE_USE_SECONDS = 3600;

/** Where oidc-provider keeps each of its models. */
export function adapterFor(model: string, options: AdapterOptions): Adapter {
  const { artifacts, directory, limits } = options;
  const plain = plainAdapter(model, artifacts);
  const idleSeconds = limits.grantIdleMs / 1000;

  switch (model) {
    // Never kept, so each authorization starts from nobody and asks the browser session who is there.
    case 'Session':
      return { ...plain, upsert: async () => {}, find: async () => undefined, destroy: async () => {} };

    // A client is on trial until it first gets a token: see `keepClient`.
    case 'Client':
      return {
        ...plain,
        upsert: (id, metadata) => artifacts.put('UnusedClient', id, metadata, limits.unusedClientMs / 1000),
        find: async (id) => (await artifacts.get<AdapterPayload>('Client', id)) ?? artifacts.get('UnusedClient', id),
      };

    // Its id is the gateway's id for the same grant. Each refresh saves it again.
    case 'Grant':
      return {
        ...plain,
        upsert: (id, grant, seconds = idleSeconds) => plain.upsert(id, grant, Math.min(seconds, idleSeconds)),
        async destroy(grantId) {
          await directory.revokeGrant({ grantId });
          await plain.destroy(grantId);
        },
      };

    case 'RefreshToken':
      return refreshTokenAdapter(plain, options);

    case 'AuthorizationCode':
      return singleUse(plain, artifacts);

    case 'DeviceCode': {
      const codes = singleUse(plain, artifacts);
      return {
        ...codes,
        async upsert(id, code, seconds = 0) {
          await codes.upsert(id, code, seconds);
          await artifacts.add('UserCode', String(code.userCode), id, seconds);
        },
        async findByUserCode(userCode) {
          const id = await artifacts.get<string>('UserCode', userCode);
          return id === undefined ? undefined : codes.find(id);
        },
      };
    }

    default:
      return plain;
  }
}

/** Keeps a registered client for as long again as the grant that it has just used. */
export async function keepClient(id: string, { artifacts, limits }: AdapterOptions): Promise<void> {
  const metadata = (await artifacts.get('Client', id)) ?? (await artifacts.get('UnusedClient', id));
  if (metadata === undefined) return;
  await artifacts.put('Client', id, metadata, (2 * limits.grantIdleMs) / 1000);
  await artifacts.delete('UnusedClient', id);
}

/** `jti` is the token itself, so it is left out of what is stored. */
function plainAdapter(model: string, artifacts: Artifacts): Adapter {
  return {
    upsert: (id, { jti, ...payload }, seconds = 0) => artifacts.put(model, id, payload, seconds),
    async find(id) {
      const payload = await artifacts.get<AdapterPayload>(model, id);
      return payload && { ...payload, jti: id };
    },
    destroy: (id) => artifacts.delete(model, id),
    consume: (id) => artifacts.delete(model, id),
    findByUid: async () => undefined,
    findByUserCode: async () => undefined,
    // A code or token is worth nothing once its grant is gone, and lapses by itself.
    revokeByGrantId: async () => {},
  };
}

/** Of two replicas that redeem one code at once, one is refused. */
function singleUse(plain: Adapter, artifacts: Artifacts): Adapter {
  return {
    ...plain,
    async find(id) {
      const code = await plain.find(id);
      return code && { ...code, consumed: await artifacts.get('UsedCode', id) };
    },
    async consume(id) {
      const first = await artifacts.add('UsedCode', id, true, CODE_USE_SECONDS);
      if (!first) throw new errors.InvalidGrant('code already consumed');
    },
  };
}

/**
 * A used token goes on working for `refreshReuseMs`, so parallel refreshes all succeed. After that oidc-provider sees
 * it as consumed, and revokes the grant. Use is recorded for a whole turn of rotation, so the tokens that parallel
 * refreshes returned are spent together and nobody can keep a chain of their own.
 */
function refreshTokenAdapter(plain: Adapter, { artifacts, limits }: AdapterOptions): Adapter {
  const turnOf = ({ grantId, rotations }: AdapterPayload) => `${grantId}/${rotations}`;
  return {
    ...plain,
    async find(id) {
      const token = await plain.find(id);
      if (!token) return undefined;
      fitRequestedScope(token);
      const usedAt = await artifacts.get<number>('UsedTurn', turnOf(token));
      return { ...token, consumed: usedAt !== undefined && Date.now() - usedAt > limits.refreshReuseMs };
    },
    async consume(id) {
      const token = await plain.find(id);
      const seconds = (limits.grantIdleMs + limits.refreshReuseMs) / 1000;
      if (token) await artifacts.add('UsedTurn', turnOf(token), Date.now(), seconds);
    },
    // It is only ever destroyed along with its grant. Keeping it lets a revocation that failed halfway be repeated.
    destroy: async () => {},
  };
}

/**
 * Some clients refresh with the `scope` that they first asked for, which oidc-provider refuses if the person narrowed
 * it. They get the part that was granted instead. Finding the token is the last hook before that refusal.
 */
function fitRequestedScope({ scope: granted = '' }: AdapterPayload): void {
  const params = Provider.ctx?.oidc.params;
  if (typeof params?.scope !== 'string') return;
  const fitting = scopesWithin(granted.split(' '), params.scope);
  if (fitting.some(isScope)) params.scope = fitting.join(' ');
}
