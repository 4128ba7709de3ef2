import { LRUCache } from 'lru-cache';
import { isCurrent, type Member } from '../../contracts/access.ts';
import { Manifest, usableListings, type View, viewOf } from '../../contracts/manifest.ts';
import type { Instance } from '../store/instances.ts';
import type { GatewayStore } from '../store/store.ts';

/** Manifests are cached up to this much JSON. Others are read again on use. */
const CACHED_UNITS = 128 * 1024 * 1024;

/** One version of what an agent has published. */
export class Published {
  readonly manifest: Manifest;
  readonly #members: Map<string, Member>;
  readonly #views = new LRUCache<string, View>({ max: 64 });

  constructor(manifest: Manifest) {
    this.manifest = manifest;
    this.#members = new Map(manifest.roster.map((member) => [member.accountId, member]));
  }

  member(accountId: string): Member | undefined {
    const member = this.#members.get(accountId);
    return member && isCurrent(member) ? member : undefined;
  }

  view(member: Member, scopes: readonly string[]): View {
    const key = `${member.id} ${scopes.join(' ')}`;
    let view = this.#views.get(key);
    if (!view) this.#views.set(key, (view = viewOf(usableListings(this.manifest.listings, member, scopes))));
    return view;
  }
}

export class Manifests {
  readonly #published: LRUCache<string, Published, string>;

  constructor(store: GatewayStore) {
    this.#published = new LRUCache({
      maxSize: CACHED_UNITS,
      ignoreFetchAbort: true,
      async fetchMethod(_key, _stale, { context: instanceId, options }) {
        const stored = await store.instances.manifest(instanceId);
        options.size = stored?.json.length;
        return stored && new Published(Manifest.parse(JSON.parse(stored.json)));
      },
    });
  }

  /** Undefined until the instance's agent has published once. */
  async of({ id, manifestVersion }: Instance): Promise<Published | undefined> {
    if (manifestVersion === 0) return undefined;
    const key = `${id} ${manifestVersion}`;
    return this.#published.get(key) ?? this.#published.fetch(key, { context: id });
  }
}
