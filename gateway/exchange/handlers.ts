import type { EXCHANGE_ACTIONS } from '../../contracts/control/exchange.ts';
import { DomainName } from '../../contracts/record.ts';
import { isRefusal, refuse } from '../../contracts/refusals.ts';
import { type Handlers, isoTime } from '../control/handler.ts';
import { newId } from '../store/identifiers.ts';
import { askAgent } from './agent-calls.ts';
import type { OpenOffer } from './offers.ts';
import { NO_SUCH_OFFER, transfer } from './transfer.ts';

const DAY_MS = 86_400_000;
const DEFAULT_DAYS = 7;
const MAX_DAYS = 90;
const PAGE_SIZE = 100;

function describeOffer(offer: OpenOffer, viewerId: string) {
  const { id, offererId, offerer: from, recipient: to, instance, domain, documents, bytes, digest } = offer;
  const direction = offererId === viewerId ? 'made' : 'received';
  const expiresAt = isoTime(offer.expiresAt);
  return { id, direction, from, fromId: offererId, to, instance, domain, documents, bytes, expiresAt, digest };
}

export const EXCHANGE_HANDLERS: Handlers<typeof EXCHANGE_ACTIONS> = {
  async exchange_offer({ domain, to, instance, expires }, context) {
    const { store, admission, principal } = context;
    const { director } = principal;
    const createdAt = Date.now();
    const expiresAt = expires ?? createdAt + DEFAULT_DAYS * DAY_MS;
    if (expiresAt <= createdAt || expiresAt > createdAt + MAX_DAYS * DAY_MS) {
      return refuse('invalid_arguments', `expires: Give a time within the next ${MAX_DAYS} days.`);
    }
    const source = await admission.admit(principal, instance);
    if (isRefusal(source)) return source;
    await store.offers.makeRoom(director);
    const id = newId('off');
    const snapshot = await askAgent(context, source, 'offer', { offerId: id, domain, expiresAt });
    if (isRefusal(snapshot)) return snapshot;
    const recipientId = (await store.directors.byLogin(to))?.id ?? null;
    const parties = { offererId: director.id, generation: director.generation, recipient: to, recipientId };
    const offer = { id, ...snapshot, ...parties, instanceId: source.instance.id, createdAt, expiresAt };
    await store.offers.add(offer);
    return describeOffer({ ...offer, offerer: director.name, instance: source.instance.name }, director.id);
  },

  async exchange_list({ cursor = '0' }, { store, principal: { director, grant } }) {
    if (!/^\d{1,9}$/.test(cursor)) return refuse('invalid_arguments', 'That cursor is not one of this list.');
    const skip = Number(cursor);
    const rows = await store.offers.list(director.id, { from: grant.instanceId, skip, limit: PAGE_SIZE + 1 });
    const offers = rows.slice(0, PAGE_SIZE).map((offer) => describeOffer(offer, director.id));
    return { offers, nextCursor: rows.length > PAGE_SIZE ? String(skip + PAGE_SIZE) : undefined };
  },

  async exchange_import({ offer: id, instance, domain }, context) {
    const { store, admission, principal } = context;
    const misnamed = DomainName.optional().safeParse(domain).error?.issues[0];
    if (misnamed) return refuse('invalid_arguments', `domain: ${misnamed.message}.`);
    const offer = await store.offers.open(id);
    if (offer?.recipientId !== principal.director.id) return NO_SUCH_OFFER;
    const target = await admission.admit(principal, instance);
    return isRefusal(target) ? target : transfer(context, offer, target, domain ?? offer.domain);
  },

  async exchange_withdraw({ offer: id }, { store, principal: { director, grant } }) {
    const offer = await store.offers.open(id);
    if (offer?.offererId !== director.id || (grant.instanceId ?? offer.instanceId) !== offer.instanceId) {
      return NO_SUCH_OFFER;
    }
    await store.offers.withdraw(id);
    return { id, withdrawn: true };
  },
};
