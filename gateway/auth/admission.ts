import type { Member } from '../../contracts/access.ts';
import { isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import { Manifests, type Published } from '../agents/manifests.ts';
import type { Director } from '../store/directors.ts';
import type { Instance } from '../store/instances.ts';
import type { GatewayStore } from '../store/store.ts';
import type { Principal } from './bearers.ts';
import { Recent } from './recent.ts';

/** However many clients list or listen, the store is asked for an instance's latest manifest at most this often. */
const CATCH_UP_MS = 200;

/** A caller who may speak to an instance. What they may do there is for its agent to decide. */
export interface Admitted extends Principal {
  instance: Instance;
  /** Absent only for the owner of an instance whose agent has never published. */
  listed?: { published: Published; member: Member };
}

/** Decides whether a verified caller may reach an instance. */
export class Admission {
  /** Called when a verdict given so far may be out of date. */
  onRefresh = (): void => {};
  readonly #onRefusal: (instanceId: string, code: string) => void;
  readonly #manifests: Manifests;
  readonly #named: Recent<Instance | undefined>;
  readonly #identified: Recent<Instance | undefined>;
  readonly #latest: Recent<Instance | undefined>;
  readonly #owned: Recent<Instance[]>;
  readonly #directors: Recent<Director | undefined>;

  /** `onRefusal` hears only of members who are turned away: a stranger must leave no trace on an instance. */
  constructor(store: GatewayStore, onRefusal: (instanceId: string, code: string) => void = () => {}) {
    this.#onRefusal = onRefusal;
    this.#manifests = new Manifests(store);
    this.#named = new Recent((name) => store.instances.byName(name));
    this.#identified = new Recent((id) => store.instances.byId(id));
    this.#latest = new Recent((id) => store.instances.byId(id), CATCH_UP_MS);
    this.#owned = new Recent((directorId) => store.instances.ownedBy(directorId));
    this.#directors = new Recent((id) => store.directors.byId(id));
  }

  /** Without a name, the instance is the token's, or else the caller's own. */
  async admit(principal: Principal, name: string | undefined): Promise<Admitted | Refusal> {
    const verdict = await this.#decide(principal, name, 'get');
    // Someone who was added a moment ago should not have to wait for a cache.
    return isRefusal(verdict) ? this.#decide(principal, name, 'reload') : verdict;
  }

  /** Takes in a manifest that was published on another replica, so that lists and their changes are not late. */
  async catchUp(admitted: Admitted): Promise<void> {
    const instance = await this.#latest.get(admitted.instance.id);
    const published = instance && (await this.#manifests.of(instance));
    const member = published?.member(admitted.director.id);
    if (published && member) admitted.listed = { published, member };
  }

  /** By the roster that the instance last published. */
  async memberOf(instance: Instance, accountId: string): Promise<Member | undefined> {
    return (await this.#manifests.of(instance))?.member(accountId);
  }

  /** Makes a manifest that this replica has just stored count at once. */
  async refresh(instanceId: string): Promise<void> {
    const [instance] = await Promise.all([this.#identified.reload(instanceId), this.#latest.reload(instanceId)]);
    if (instance) await Promise.all([this.#named.reload(instance.name), this.#owned.reload(instance.ownerId)]);
    this.onRefresh();
  }

  async #decide(principal: Principal, name: string | undefined, read: 'get' | 'reload'): Promise<Admitted | Refusal> {
    const { director, grant } = principal;
    const instance = await this.#find(principal, name, read);
    if (isRefusal(instance)) return instance;
    // Neither refusal depends on whether the instance exists.
    if (grant.instanceId !== null && grant.instanceId !== instance?.id) {
      return refuse('wrong_instance', 'The token was made for another instance.');
    }
    const published = instance && (await this.#manifests.of(instance));
    const member = published?.member(director.id);
    if (!instance || (published ? !member : instance.ownerId !== director.id)) {
      return refuse('not_a_member', 'There is no instance at this URL of which you are a member.');
    }
    const owner = instance.ownerId === director.id ? director : await this.#directors[read](instance.ownerId);
    if ((owner?.entitlement.expiresAt ?? Infinity) <= Date.now()) {
      if (read === 'reload') this.#onRefusal(instance.id, 'entitlement_expired');
      return refuse('entitlement_expired', "The entitlement of this instance's owner has expired.");
    }
    return { director, grant, instance, listed: published && member && { published, member } };
  }

  async #find({ director, grant }: Principal, name: string | undefined, read: 'get' | 'reload') {
    if (name !== undefined) return this.#named[read](name);
    if (grant.instanceId !== null) return this.#identified[read](grant.instanceId);
    const owned = await this.#owned[read](director.id);
    if (owned.length <= 1) return owned[0];
    const paths = owned.map((instance) => `/mcp/${instance.name}`).join(', ');
    return refuse('instance_ambiguous', `You own several instances: ${paths}.`);
  }
}
