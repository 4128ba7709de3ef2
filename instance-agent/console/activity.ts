import { CHART_RANGES } from '../../contracts/console.ts';
import { isRefusal } from '../../contracts/refusals.ts';
import { VERSION } from '../../contracts/version.ts';
import { CONSENT_ENTRY, consentOf } from '../diagnosis/consent.ts';
import { ACCESS_ENTRY } from '../diagnosis/projection.ts';
import { callsByPerson, callsOverTime } from '../operations/counts.ts';
import { actorOf } from '../people/people.ts';
import { activityPage } from '../sources/builtin/activity.ts';
import { usageTotals } from '../usage/totals.ts';
import { asManager, type Handlers, personInView } from './handler.ts';

const RECENT_ACCESSES = 5;
const DAY_MS = 86_400_000;

/** Every journalled call begins with exactly one of these. */
const CALL_OPENINGS = ['call.started', 'call.refused'];

export const ACTIVITY_HANDLERS: Handlers<'overview' | 'activity' | 'chart' | 'usage' | 'consent'> = {
  overview(_, { instance: { journal, operations }, agent, caller }) {
    const personId = personInView(caller);
    const count = (status: 'queued' | 'running' | 'awaiting_approval'): number =>
      operations.list({ status, personId, limit: -1 }).length;
    const own = {
      me: actorOf(caller.member),
      agentVersion: VERSION,
      openOperations: count('queued') + count('running'),
    };
    if (personId) return own;
    const managing = {
      journalSize: journal.reader.tree.lastSeq(),
      awaitingApproval: count('awaiting_approval'),
      consent: consentOf(journal.reader, agent.config.current),
      adminAccesses: journal.reader.page({ type: ACCESS_ENTRY }, { limit: RECENT_ACCESSES }),
    };
    return { ...own, managing };
  },

  activity({ byCall, ...query }, { instance: { journal, people, operations }, cursors, caller }) {
    const type = byCall ? CALL_OPENINGS : query.type;
    const page = activityPage({ reader: journal.reader, people, cursors }, caller, { ...query, type });
    if (!byCall || isRefusal(page)) return page;
    const entries = page.entries.map((entry) => {
      const row = operations.get(entry.operationId ?? '');
      return row ? { ...entry, data: { ...entry.data, status: row.status, code: row.code } } : entry;
    });
    return { ...page, entries };
  },

  chart({ range }, { instance, caller }) {
    const { buckets, bucketMs } = CHART_RANGES[range];
    const first = Math.floor(Date.now() / bucketMs) - buckets + 1;
    const starts = Array.from({ length: buckets }, (_, i) => (first + i) * bucketMs);
    return { bucketMs, buckets: callsOverTime(instance.journal.db, starts, bucketMs, personInView(caller)) };
  },

  usage({ days }, { instance: { journal }, caller }) {
    const since = Date.now() - days * DAY_MS;
    const totals = usageTotals(journal.db, { by: ['person', 'provider'], since: new Date(since) });
    const people = callsByPerson(journal.db, since, personInView(caller)).map((person) => ({
      ...person,
      providers: totals
        .filter(({ personId }) => personId === person.personId)
        .map(({ provider, receipts, inputTokens, outputTokens, cost, currency }) => {
          return { provider: provider ?? '', receipts, inputTokens, outputTokens, cost, currency };
        }),
    }));
    return { people: people.filter(({ calls, providers }) => calls + providers.length > 0) };
  },

  async consent({ minutes }, context) {
    const { instance, agent, author } = context;
    const until = minutes === 0 ? null : new Date(Date.now() + minutes * 60_000).toISOString();
    await asManager(context, (tx) => tx.append({ ...author, type: CONSENT_ENTRY, data: { until } }));
    return consentOf(instance.journal.reader, agent.config.current);
  },
};
