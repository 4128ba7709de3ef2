/* Judges a run. Pure: it knows only the history and the evidence. */
import { isDeepStrictEqual } from 'node:util';
import type { Entry } from '../../contracts/entry.ts';
import { isOpen } from '../../contracts/statuses.ts';
import { type Effect, type Evidence, keyInSummary, succeeded, type Write } from './history.ts';

/** A fleet that refuses everything breaks no other rule. This share of each kind of write has to succeed. */
const LEAST_SUCCESS = 0.5;

/** Any other refusal means that a fault cost an account, a grant or a tool. */
const PASSING_REFUSALS = [
  'gateway_unavailable',
  'instance_offline',
  'instance_busy',
  'source_unavailable',
  'never_started',
];

/** An operation, as its journal tells it. */
interface Operation {
  id: string;
  instance: string;
  entries: Entry[];
  /** Undefined while it is open. */
  ending: unknown;
}

/** All that is known of one write. */
interface Case {
  write: Write;
  effects: (Effect & { instance: string })[];
  /** The operations under its key that were let run. */
  ran: Operation[];
  operationOf: (id: string) => Operation | undefined;
}

const isCancel = ({ type }: Entry) => type === 'call.cancel_requested';
const isEnding = ({ type }: Entry) => type === 'call.finished' || type === 'call.refused';
const isRecordChange = ({ type }: Entry) => type.startsWith('record.');
const partsOf = ({ effects }: Case) => effects.map(({ part }) => part);
const isComplete = (one: Case) => one.write.parts.every((part) => partsOf(one).includes(part));
const wasCancelled = (operation?: Operation) => operation?.entries.some(isCancel) === true;
const endedCancelled = ({ reports }: Write) => reports.some(({ status }) => status === 'cancelled');

/** Each says whether a write breaks it. */
const writeRules = {
  'an effect happened twice': (one) => new Set(partsOf(one)).size < one.effects.length,
  'a write ran as two operations': ({ ran }) => ran.length > 1,
  'a done write is missing an effect': (one) => succeeded(one.write) && !isComplete(one),
  'a done write is not journalled as done': ({ write, ran }) => succeeded(write) && ran[0]?.ending !== 'succeeded',
  'an effect has no journal entry': ({ effects, ran }) => effects.length > 0 && ran.length === 0,
  'a refused write ran': ({ write, effects, ran }) =>
    write.answers.every(({ status }) => status === 'refused') && effects.length + ran.length > 0,
  'a forbidden write ran': ({ write, effects, ran }) => !write.allowed && effects.length + ran.length > 0,
  'a write ran under the wrong person': ({ write, effects, ran }) =>
    effects.some(({ person }) => person !== write.person) ||
    ran.some(({ entries }) => entries.some(({ actor }) => actor?.name !== write.person)),
  'a write ran on the wrong instance': ({ write, effects, ran }) =>
    [...effects, ...ran].some(({ instance }) => instance !== write.instance),
  "a caller got another call's result": ({ write }) =>
    write.answers.some(({ status, value }) => status === 'done' && value?.key !== write.key),
  'a write was refused for a reason that no fault explains': ({ write: { allowed, answers } }) =>
    answers.some(
      ({ status, code = '' }) =>
        status === 'refused' && !PASSING_REFUSALS.includes(code) && (allowed || code !== 'role_too_low'),
    ),
  'a write failed although its tool cannot': ({ write, ran }) =>
    ran.some(({ ending }) => ending === 'failed') ||
    (write.answers.some(({ status }) => status === 'failed') && !wasCancelled(ran[0])),
  'an operation never ended': ({ ran }) => ran.some(({ ending }) => ending === undefined),
  'op_status did not settle an unknown write': ({ write: { answers, reports }, ran }) => {
    const isSettled = (id: string) => reports.some(({ operationId, status }) => operationId === id && !isOpen(status));
    const wasTold = answers.some(({ status }) => status === 'done' || status === 'failed');
    const handles = answers.flatMap(({ status, operationId }) => (status !== 'refused' && operationId) || []);
    return ![...handles, ...(wasTold ? [] : ran.map(({ id }) => id))].every(isSettled);
  },
  'op_status disagrees with the journal': ({ write, operationOf }) =>
    write.reports.some(({ operationId, status }) => !isOpen(status) && operationOf(operationId)?.ending !== status),
  'a write ran that op_status called not started': ({ write: { answers, reports }, effects }) =>
    answers.length === 1 && reports.some(({ status }) => status === 'not_started') && effects.length > 0,
  'the steps of a cancelled operation are not its effects': (one) =>
    one.ran.some(({ ending, entries }) => {
      const steps = entries.flatMap(({ type, data }) => (type === 'step.committed' ? [String(data.step)] : []));
      const outside = partsOf(one).filter((part) => !part.startsWith('record'));
      const sent = steps.filter((step) => one.write.parts.includes(step));
      return ending === 'cancelled' && !isDeepStrictEqual(sent, outside);
    }),
  'a cancel was acknowledged and not journalled': ({ write, operationOf }) =>
    write.reports.some(
      ({ cancelling, status, operationId }) =>
        cancelling && (isOpen(status) || status === 'cancelled') && !wasCancelled(operationOf(operationId)),
    ),
  'the record changed after a cancel or an ending': ({ ran }) =>
    ran.some(({ entries }) => {
      const stop = entries.findIndex((entry) => isCancel(entry) || isEnding(entry));
      return stop !== -1 && entries.slice(stop).some(isRecordChange);
    }),
} satisfies Record<string, (one: Case) => boolean>;

const instanceRules = {
  'a journal does not verify': ({ intact }) => !intact,
  'a rebuild differs from the live state': ({ live, rebuilt }) => !isDeepStrictEqual(live, rebuilt),
} satisfies Record<string, (evidence: Evidence) => boolean>;

const runRules = {
  // A fleet that ignores every cancel would pass the rules about cancels.
  'no cancel took effect': (history) => !history.some(endedCancelled),
} satisfies Record<string, (history: readonly Write[]) => boolean>;

export type Rule =
  | keyof typeof writeRules
  | keyof typeof instanceRules
  | keyof typeof runRules
  | 'something ran that nobody asked for'
  | 'too few writes succeeded';

export interface Violation {
  rule: Rule;
  /** A write's key, an instance's name or a kind of write. */
  subject: string;
}

export function check(history: readonly Write[], evidence: readonly Evidence[]): Violation[] {
  const operations = new Map(evidence.flatMap(operationsIn).map((operation) => [operation.id, operation]));
  const ran = groupBy(
    [...operations.values()].filter(({ ending }) => ending !== 'not_started'),
    ({ entries }) => keyInSummary(entries[0]?.data.summary),
  );
  const effects = groupBy(evidence.flatMap(effectsIn), ({ key }) => key);
  const asked = new Set(history.map(({ key }) => key));
  const repeats = evidence.flatMap(({ journal }) => journal.filter(({ type }) => type === 'call.repeated'));
  const repeatedBy = new Map(repeats.map(({ operationId, data }) => [data.callId, operationId]));
  const operationOf = (id: string) => operations.get(repeatedBy.get(id) ?? id);
  return [
    ...history.flatMap((write) => {
      const { key } = write;
      return broken(writeRules, { write, effects: effects.get(key) ?? [], ran: ran.get(key) ?? [], operationOf }, key);
    }),
    ...evidence.flatMap((one) => broken(instanceRules, one, one.instance)),
    ...[...new Set([...effects.keys(), ...ran.keys()])]
      .filter((key) => !asked.has(key))
      .map((subject) => ({ rule: 'something ran that nobody asked for' as const, subject })),
    ...starvedKinds(history).map((subject) => ({ rule: 'too few writes succeeded' as const, subject })),
    ...broken(runRules, history, 'the run'),
  ];
}

function broken<Subject>(rules: Record<string, (one: Subject) => boolean>, one: Subject, subject: string): Violation[] {
  return Object.entries(rules).flatMap(([rule, breaks]) => (breaks(one) ? [{ rule: rule as Rule, subject }] : []));
}

/** A write that was cancelled as its caller asked has succeeded too. */
function starvedKinds(history: readonly Write[]): string[] {
  const kinds = groupBy(history, ({ allowed, kind }) => (allowed ? kind : undefined));
  if (kinds.size === 0) return ['every kind'];
  const wentWell = (write: Write) => succeeded(write) || endedCancelled(write);
  return [...kinds].flatMap(([kind, all]) => (all.filter(wentWell).length < LEAST_SUCCESS * all.length ? [kind] : []));
}

function operationsIn({ instance, journal }: Evidence): Operation[] {
  return [...groupBy(journal, ({ operationId }) => operationId)].map(([id, entries]) => ({
    id,
    instance,
    entries,
    ending: entries.find(isEnding)?.data.status,
  }));
}

/** The document `KEY/2` is the part `record 2` of the write `KEY`. */
function effectsIn({ instance, journal, effects }: Evidence): Case['effects'] {
  const changes = journal.filter(isRecordChange).map(({ actor, data }) => {
    const [key = '', ...round] = String(data.key).split('/');
    return { key, part: ['record', ...round].join(' '), person: actor?.name };
  });
  return [...effects, ...changes].map((effect) => ({ ...effect, instance }));
}

function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string | undefined): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key === undefined) continue;
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
