import { setTimeout as sleep } from 'node:timers/promises';
import { mcpUrl } from '../../contracts/addresses.ts';
import type { Invitation, Redemption } from '../../contracts/directory.ts';
import type { GatewayConfig } from '../../contracts/gateway-config.ts';
import { type Director, handleOf, isUsername, normalLogin } from '../store/directors.ts';
import type { Invitee, MemberInvitation } from '../store/member-invitations.ts';
import type { WayIn } from '../store/redemption.ts';
import type { GatewayStore } from '../store/store.ts';
import type { Decline } from './answers.ts';
import { hasAllowedLength, type Passwords } from './passwords.ts';

/** A newcomer waits this long at most for a connected agent to enter them, so that their first call finds them. */
const COLLECTION_WAIT_MS = 5000;
const COLLECTION_CHECK_MS = 100;

interface Dependencies {
  store: GatewayStore;
  config: GatewayConfig;
  passwords: Passwords;
  publicUrl: () => string;
}

/** Who may redeem which link, and how. */
export class Invitations {
  readonly #dependencies: Dependencies;

  constructor(dependencies: Dependencies) {
    this.#dependencies = dependencies;
  }

  async describe(code: string): Promise<Invitation | Decline> {
    const { store, config, publicUrl } = this.#dependencies;
    const found = await this.#find(code);
    if (typeof found === 'string') return found;
    if (!('offer' in found)) return { kind: 'account', name: found.name, login: handleOf(found) };
    const instance = await store.instances.byId(found.instanceId);
    if (!instance) return 'invitation_unknown';
    return {
      kind: 'member',
      instance: instance.name,
      url: mcpUrl(publicUrl(), instance.name),
      name: found.offer.name,
      role: found.offer.role,
      mayCreateAccount: config.invitations.createAccounts,
    };
  }

  async redeem(code: string, redemption: Redemption): Promise<Director | Decline> {
    const found = await this.#find(code);
    if (typeof found === 'string') return found;
    if ('offer' in found) return this.#join(found, redemption);
    if (redemption.by !== 'password' && redemption.by !== 'identity') return 'wrong_invitation';
    const way = await this.#wayIn(redemption);
    return typeof way === 'string' ? way : this.#dependencies.store.accountInvitations.redeem(code, found.id, way);
  }

  async #find(code: string): Promise<Director | MemberInvitation | Decline> {
    const { accountInvitations, memberInvitations } = this.#dependencies.store;
    const invited = await accountInvitations.find(code);
    return invited === 'invitation_unknown' ? memberInvitations.find(code) : invited;
  }

  async #join(invitation: MemberInvitation, redemption: Redemption): Promise<Director | Decline> {
    const invitee = await this.#invitee(redemption);
    if (typeof invitee === 'string') return invitee;
    if ('id' in invitee && invitee.disabled) return 'account_unavailable';
    const joined = await this.#dependencies.store.memberInvitations.redeem(invitation, invitee);
    if (typeof joined !== 'string') await this.#awaitCollection(invitation);
    return joined;
  }

  async #invitee(redemption: Redemption): Promise<Invitee | Decline> {
    const { store, config } = this.#dependencies;
    if (redemption.by === 'password') return 'wrong_invitation';
    if (redemption.by === 'account') return (await store.directors.byId(redemption.accountId)) ?? 'account_unavailable';
    const linked = redemption.by === 'identity' && (await store.identities.resolve(redemption.identity));
    if (linked) return linked;

    if (!config.invitations.createAccounts) return 'account_needed';
    if (redemption.username === undefined) return 'username_needed';
    const newUsername = normalLogin(redemption.username);
    if (!isUsername(newUsername)) return 'username_invalid';
    // Before the hash, so that one link buys one hash.
    if (await store.directors.byLogin(newUsername)) return 'username_taken';
    const way = await this.#wayIn(redemption);
    return typeof way === 'string' ? way : { newUsername, way };
  }

  async #wayIn(redemption: Exclude<Redemption, { by: 'account' }>): Promise<WayIn | Decline> {
    const { config, passwords } = this.#dependencies;
    if (redemption.by === 'identity') return { identity: redemption.identity };
    if (!config.passwords) return 'passwords_off';
    if (!hasAllowedLength(redemption.password)) return 'password_length';
    return passwords.busy ? 'busy' : { passwordHash: await passwords.hash(redemption.password) };
  }

  async #awaitCollection({ id, instanceId }: MemberInvitation): Promise<void> {
    const { presence, memberInvitations } = this.#dependencies.store;
    const deadline = performance.now() + COLLECTION_WAIT_MS;
    while (performance.now() < deadline && (await presence.claimant(instanceId)) !== null) {
      if ((await memberInvitations.outstanding(instanceId)).every((each) => each.id !== id)) return;
      await sleep(COLLECTION_CHECK_MS);
    }
  }
}
