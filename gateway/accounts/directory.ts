import type { Logger } from 'pino';
import { grantConsole, ticketLink } from '../console/tickets.ts';
import type { Directory } from '../../contracts/directory.ts';
import type { GatewayConfig } from '../../contracts/gateway-config.ts';
import { usableListings } from '../../contracts/manifest.ts';
import { isRefusal } from '../../contracts/refusals.ts';
import { Admission } from '../auth/admission.ts';
import { actorOf, type Director } from '../store/directors.ts';
import type { GatewayStore } from '../store/store.ts';
import { tokenState } from '../store/tokens.ts';
import { accountOf, decline, signedIn } from './answers.ts';
import { Invitations } from './invitations.ts';
import { checkPassword } from './password-check.ts';
import { Passwords } from './passwords.ts';

/** The calls that add rows also sweep the dead ones, at most this often. */
const SWEEP_EVERY_MS = 10 * 60_000;

const MAX_CLIENT_NAME = 200;

/** A browser follows its link into the console at once. */
const TICKET_MS = 60_000;

export interface DirectoryOptions {
  store: GatewayStore;
  config: GatewayConfig;
  publicUrl: () => string;
  log: Logger;
}

/** The gateway's accounts, as the broker sees them. */
export function createDirectory({ store, config, publicUrl, log }: DirectoryOptions): Directory {
  const { directors, tokens } = store;
  const passwords = new Passwords();
  const invitations = new Invitations({ store, config, passwords, publicUrl });
  const admission = new Admission(store);

  let sweptAt = 0;
  const sweepIfDue = async (): Promise<void> => {
    if (Date.now() - sweptAt < SWEEP_EVERY_MS) return;
    sweptAt = Date.now();
    await store.sweep();
  };

  const enabled = async (id: string): Promise<Director | undefined> => {
    const director = await directors.byId(id);
    return director?.disabled ? undefined : director;
  };

  return {
    account: async ({ accountId }) => accountOf(await directors.byId(accountId)),

    async checkPassword(attempt) {
      if (!config.passwords) return decline('passwords_off');
      await sweepIfDue();
      const outcome = await checkPassword(store, passwords, attempt);
      if (outcome === 'wrong_password') log.info({ address: attempt.address }, 'A password was wrong');
      return signedIn(outcome);
    },

    resolveIdentity: async (identity) => accountOf(await store.identities.resolve(identity)),

    async invitation({ code }) {
      const found = await invitations.describe(code);
      return typeof found === 'string' ? decline(found) : found;
    },

    async redeem({ code, redemption }) {
      const outcome = await invitations.redeem(code, redemption);
      if (typeof outcome !== 'string')
        log.info({ accountId: outcome.id, by: redemption.by }, 'An invitation was redeemed');
      return signedIn(outcome);
    },

    async acceptPolicy({ accountId, version }) {
      const director = await enabled(accountId);
      return director
        ? accountOf(await store.as(actorOf(director, 'browser')).directors.acceptPolicy(accountId, version))
        : null;
    },

    async instance({ accountId, name }) {
      const director = await enabled(accountId);
      const grant = { id: '', instanceId: null, client: null, scopes: ['write'] };
      const admitted = director && (await admission.admit({ director, grant }, name));
      if (!admitted || isRefusal(admitted)) return null;
      const { instance, listed } = admitted;
      const listings = listed ? usableListings(listed.published.manifest.listings, listed.member, grant.scopes) : [];
      return { id: instance.id, name: instance.name, sources: listings.flatMap(({ source }) => source ?? []) };
    },

    async recordGrant({ accountId, generation, client, instanceId, scopes, expiresAt }) {
      await sweepIfDue();
      if ((await enabled(accountId))?.generation !== generation) return null;
      if (instanceId !== null && !(await store.instances.byId(instanceId))) return null;
      const grant = { directorId: accountId, generation, instanceId, scopes, expiresAt: Math.floor(expiresAt) };
      // A client chooses its own name, and operators read it in a terminal.
      const name = client.slice(0, MAX_CLIENT_NAME).replaceAll(/\p{C}/gu, ' ');
      return { grantId: await tokens.recordGrant({ ...grant, client: name }) };
    },

    async grantStands({ grantId, extendTo }) {
      const held = await tokens.resolveGrant(grantId);
      if (!held || tokenState(held.token, held.director, Date.now()) !== 'active') return false;
      if (extendTo !== undefined) await tokens.extend(grantId, Math.floor(extendTo));
      return true;
    },

    async enterConsole({ accountId, generation, expiresAt, state, grantId: earlier }) {
      const director = await enabled(accountId);
      if (director?.generation !== generation) return null;
      const held = earlier === undefined ? undefined : await tokens.resolveGrant(earlier);
      const stands = held?.director.id === accountId && tokenState(held.token, director, Date.now()) === 'active';
      if (earlier !== undefined && !stands) return null;
      const grantId = earlier ?? (await grantConsole(store, director, expiresAt));
      return { grantId, url: await ticketLink(store, publicUrl(), { grantId, expiresAt, state }, TICKET_MS) };
    },

    async revokeGrant({ grantId }) {
      if (await tokens.resolveGrant(grantId)) await tokens.revoke(grantId);
      return null;
    },
  };
}
