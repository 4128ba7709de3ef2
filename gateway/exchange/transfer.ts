import { randomUUID } from 'node:crypto';
import { isJsonObject } from '../../contracts/json.ts';
import { isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Admitted } from '../auth/admission.ts';
import type { ActionContext } from '../control/handler.ts';
import { askAgent, callAgent } from './agent-calls.ts';
import type { OpenOffer } from './offers.ts';

export const NO_SUCH_OFFER = refuse('offer_unknown', 'You have no open offer with that id.');

const LAPSED = refuse('offer_lapsed', 'Whoever made the offer may no longer give it.');
const UNAVAILABLE = refuse('offerer_offline', 'The offering instance is offline or busy.');
const PASSING_TROUBLES = ['instance_offline', 'instance_busy', 'journal_unavailable'];

/** The offerer as they stand now, able to read the record and no more. Their agent decides again. */
async function admitOfferer({ store, admission }: ActionContext, offerId: string): Promise<Admitted | Refusal> {
  const offer = await store.offers.open(offerId);
  const director = offer && (await store.directors.byId(offer.offererId));
  if (!offer || !director) return NO_SUCH_OFFER;
  const grant = { id: offer.id, instanceId: offer.instanceId, scopes: ['read:records'], client: null };
  const admitted = await admission.admit({ director, grant }, undefined);
  return isRefusal(admitted) ? LAPSED : admitted;
}

/** The source's own words are for its members, so the importer hears only which kind of refusal it was. */
async function readPage(context: ActionContext, { id: offerId, entrySeq }: OpenOffer, after: string) {
  const source = await admitOfferer(context, offerId);
  if (isRefusal(source)) return source;
  const { id: accountId, name } = context.principal.director;
  const page = await askAgent(context, source, 'read', { offerId, entrySeq, after, to: { accountId, name } });
  if (!isRefusal(page)) return page;
  return PASSING_TROUBLES.includes(page.code) ? UNAVAILABLE : LAPSED;
}

/** Carries a snapshot from one agent to the other, a page at a time. The offer is checked before each, and at the end. */
export async function transfer(context: ActionContext, offer: OpenOffer, target: Admitted, domain: string) {
  const attempt = randomUUID();
  let index = 0;
  const stage = (lines: string[]) => askAgent(context, target, 'stage', { attempt, index: index++, lines });
  // An empty page first, so that nothing leaves the source for an importer who cannot take it.
  const opened = await stage([]);
  if (isRefusal(opened)) return opened;
  for (let after = '', documents = 0; documents < offer.documents;) {
    const page = await readPage(context, offer, after);
    if (isRefusal(page)) return page;
    const staged = await stage(page.lines);
    if (isRefusal(staged)) return staged;
    after = page.last;
    documents += page.lines.length;
  }
  const standing = await admitOfferer(context, offer.id);
  if (isRefusal(standing)) return standing;
  if ((await context.store.tokens.revokedAmong([target.grant.id])).length > 0) {
    return refuse('token_revoked', 'The token was revoked during the import.');
  }

  const { id: offerId, offererId: accountId, offerer: name, instance, seq, digest } = offer;
  const from = { offerId, offerer: { accountId, name }, instance, domain: offer.domain, seq, digest };
  const outcome = await callAgent(context, target, 'import', { attempt, domain, from });
  if (outcome.status === 'refused') return outcome;
  if (outcome.status === 'running') return { status: 'running', operationId: outcome.operationId };
  const result = outcome.status === 'done' && outcome.result.structuredContent;
  // Not a refusal, which would promise that nothing was written.
  if (!isJsonObject(result)) throw new Error(`The import of ${offerId} was cut short. It can be repeated.`);
  return result;
}
