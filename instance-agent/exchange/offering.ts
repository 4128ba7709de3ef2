/* The end of an exchange that has the documents. */
import { done, type Outcome } from '../../contracts/calls.ts';
import type { ExchangeParams, Snapshot } from '../../contracts/exchange.ts';
import { isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Instance } from '../instance.ts';
import { actorOf } from '../people/people.ts';
import { missingDomain } from '../record/rules.ts';
import type { Caller } from '../sources/source.ts';
import { checkRights, type Rulebook } from './rights.ts';
import { Snapshots } from './snapshots.ts';

const OFFERED = 'exchange.offered';

type Offered = Snapshot & { offerId: string; expiresAt: string };

export function offering(options: Rulebook & { instance: Instance }) {
  const { journal, record } = options.instance;
  const snapshots = new Snapshots(journal.db);

  const check = (caller: Caller) => checkRights(options, caller, 'exchange_offer', ['record_list', 'record_get']);

  const append = ({ member, via }: Caller, type: string, data: Record<string, unknown>): Promise<number | Refusal> =>
    journal
      .commit((tx) => tx.append({ type, actor: actorOf(member), via, data }).seq)
      .catch(() => refuse('journal_unavailable', 'The instance cannot write its journal, so nothing leaves it.'));

  async function offer(caller: Caller, { offerId, domain, expiresAt }: ExchangeParams<'offer'>): Promise<Outcome> {
    if (!record.hasDomain(domain)) return missingDomain(domain);
    const snapshot = await snapshots.measure(domain, journal.reader.tree.lastSeq());
    if (isRefusal(snapshot)) return snapshot;
    const offered = { offerId, ...snapshot, expiresAt: new Date(expiresAt).toISOString() } satisfies Offered;
    const entrySeq = await append(caller, OFFERED, offered);
    return isRefusal(entrySeq) ? entrySeq : done({ ...snapshot, entrySeq });
  }

  /** What may be read is taken from the journal, and never from the request. */
  async function read(caller: Caller, { offerId, entrySeq, after, to }: ExchangeParams<'read'>): Promise<Outcome> {
    const [entry] = journal.reader.entries({ type: OFFERED, actorId: caller.member.id }, entrySeq - 1, entrySeq);
    const offered = entry?.data as Offered | undefined;
    if (offered?.offerId !== offerId || Date.parse(offered.expiresAt) <= Date.now()) {
      return refuse('offer_unknown', 'This instance has no such open offer of yours.');
    }
    const noted = after === '' && (await append(caller, 'exchange.sent', { offerId, domain: offered.domain, to }));
    return isRefusal(noted) ? noted : done(snapshots.page(offered, after));
  }

  return { check, offer, read };
}
