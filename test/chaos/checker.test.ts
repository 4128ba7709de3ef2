import { expect, test } from 'vitest';
import type { Entry } from '../../contracts/entry.ts';
import { check, type Rule } from './checker.ts';
import type { Answer, Evidence, Write } from './history.ts';

function entry(key: string, type: string, data: object = {}, name = 'Ada'): Entry {
  const actor = { id: name, name, role: 'editor' } as const;
  return { seq: 0, at: '', type, actor, via: { kind: 'remote' }, operationId: `op_${key}`, data: { ...data } };
}

const started = (key: string) => entry(key, 'call.started', { summary: `key=${key} rounds=(number)` });
const finished = (key: string, status: string) => entry(key, 'call.finished', { status });
const effect = (key: string, part = 'mark') => ({ key, part, person: 'Ada' });
const done = (key: string): Answer => ({ status: 'done', value: { key } });
const lost = (key: string): Answer => ({ status: 'unknown', code: 'link_lost', operationId: `op_${key}` });

function write(key: string, answers: Answer[], status?: Write['reports'][number]['status']): Write {
  const reports = status ? [{ operationId: `op_${key}`, status }] : [];
  return { key, kind: 'any', instance: 'north', person: 'Ada', allowed: true, parts: ['mark'], answers, reports };
}

/** One write for each way of ending. */
function soundRun() {
  const writes = {
    done: write('done', [done('done')]),
    repeated: write('repeated', [{ status: 'unknown' }, done('repeated'), done('repeated')]),
    refused: write('refused', [{ status: 'refused', code: 'instance_offline' }]),
    late: write('late', [lost('late')], 'succeeded'),
    never: write('never', [lost('never')], 'not_started'),
    torn: write('torn', [{ status: 'unknown' }], 'interrupted'),
    cancelled: {
      ...write('cancelled', [{ status: 'running', operationId: 'op_cancelled' }]),
      parts: ['send 0', 'record 0', 'send 1', 'record 1'],
      reports: [{ operationId: 'op_cancelled', status: 'cancelled', cancelling: true }],
    } as Write,
  };
  const south: Evidence = { instance: 'south', journal: [], effects: [], intact: true, live: {}, rebuilt: {} };
  const north: Evidence = {
    instance: 'north',
    journal: [
      ...['done', 'repeated', 'late'].flatMap((key) => [started(key), finished(key, 'succeeded')]),
      entry('never', 'call.refused', { status: 'not_started' }),
      started('torn'),
      finished('torn', 'interrupted'),
      started('cancelled'),
      entry('cancelled', 'step.committed', { step: 'send 0' }),
      entry('cancelled', 'record.put', { key: 'cancelled/0' }),
      entry('cancelled', 'call.cancel_requested'),
      finished('cancelled', 'cancelled'),
    ],
    effects: [effect('done'), effect('repeated'), effect('late'), effect('torn'), effect('cancelled', 'send 0')],
    intact: true,
    live: { operations: 'a' },
    rebuilt: { operations: 'a' },
  };
  const forget = (key: string, type?: string) => {
    north.journal = north.journal.filter((one) => one.operationId !== `op_${key}` || one.type !== (type ?? one.type));
  };
  const judge = () => check(Object.values(writes), [north, south]).map(({ rule }) => rule);
  return { writes, north, south, forget, judge };
}

type Break = (run: ReturnType<typeof soundRun>) => unknown;

/** The type makes a new rule need a broken history of its own. */
const BREAKS: Record<Rule, Break[]> = {
  'an effect happened twice': [
    ({ north }) => north.effects.push(effect('done')),
    ({ north }) => north.effects.push(effect('repeated')),
    ({ north }) => north.effects.push(effect('torn')),
    ({ north }) => north.journal.push(entry('cancelled', 'record.put', { key: 'cancelled/0' })),
  ],
  'a write ran as two operations': [
    ({ north }) => north.journal.push({ ...started('repeated'), operationId: 'op_again' }),
  ],
  'a done write is missing an effect': [
    ({ north }) => north.effects.shift(),
    ({ north }) => north.effects.splice(2, 1),
  ],
  'a done write is not journalled as done': [({ forget }) => forget('done', 'call.finished')],
  'an effect has no journal entry': [({ forget }) => forget('torn')],
  'a refused write ran': [
    ({ north }) => north.effects.push(effect('refused')),
    ({ north }) => north.journal.push(started('refused'), finished('refused', 'interrupted')),
  ],
  'a forbidden write ran': [({ writes }) => (writes.done.allowed = false)],
  'a write ran under the wrong person': [
    ({ north }) => (north.effects[0] = { ...effect('done'), person: 'Eve' }),
    ({ north }) => (north.journal[1] = entry('done', 'call.finished', { status: 'succeeded' }, 'Eve')),
  ],
  'a write ran on the wrong instance': [
    ({ north, south }) => (south.effects = north.effects.splice(0, 1)),
    ({ north, south }) => (south.journal = north.journal.splice(0, 2)),
  ],
  "a caller got another call's result": [({ writes }) => (writes.done.answers = [done('late')])],
  'a write was refused for a reason that no fault explains': [
    ({ writes }) => (writes.refused.answers = [{ status: 'refused', code: 'token_invalid' }]),
    ({ writes }) => (writes.refused.answers = [{ status: 'refused', code: 'role_too_low' }]),
  ],
  'a write failed although its tool cannot': [({ writes }) => (writes.done.answers = [{ status: 'failed' }])],
  'an operation never ended': [({ forget }) => forget('torn', 'call.finished')],
  'op_status did not settle an unknown write': [
    ({ writes }) => (writes.never.reports = []),
    ({ writes }) => (writes.torn.reports = [{ operationId: 'op_torn', status: 'running' }]),
  ],
  'op_status disagrees with the journal': [
    ({ writes }) => writes.late.reports.unshift({ operationId: 'op_late', status: 'interrupted' }),
    ({ forget }) => forget('never'),
  ],
  'a write ran that op_status called not started': [({ north }) => north.effects.push(effect('never'))],
  'the steps of a cancelled operation are not its effects': [
    ({ north }) => north.effects.push(effect('cancelled', 'send 1')),
    ({ north }) => north.effects.pop(),
  ],
  'a cancel was acknowledged and not journalled': [({ forget }) => forget('cancelled', 'call.cancel_requested')],
  'the record changed after a cancel or an ending': [
    ({ north }) => north.journal.splice(-1, 0, entry('cancelled', 'record.put', { key: 'cancelled/1' })),
    ({ north }) => north.journal.push(entry('torn', 'record.put', { key: 'torn' })),
  ],
  'a journal does not verify': [({ south }) => (south.intact = false)],
  'a rebuild differs from the live state': [({ north }) => (north.rebuilt = { operations: 'b' })],
  'something ran that nobody asked for': [
    ({ south }) => south.effects.push(effect('stray')),
    ({ south }) => south.journal.push(started('stray')),
  ],
  'too few writes succeeded': [({ writes }) => (writes.refused.kind = 'always refused')],
  'no cancel took effect': [
    ({ writes }) => (writes.cancelled.reports = [{ operationId: 'op_cancelled', status: 'succeeded' }]),
  ],
};

test('a sound history passes', () => {
  expect(soundRun().judge()).toEqual([]);
});

test.each(Object.entries(BREAKS))('a history fails in which %s', (rule, breaks) => {
  for (const spoil of breaks) {
    const run = soundRun();
    spoil(run);
    expect(run.judge()).toContain(rule);
  }
});

test('a run that did nothing fails', () => {
  expect(check([], [])).toContainEqual({ rule: 'too few writes succeeded', subject: 'every kind' });
});
