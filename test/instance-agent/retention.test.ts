import { readFileSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { textResult } from '../../contracts/results.ts';
import type { Instance } from '../../instance-agent/instance.ts';
import { Retention } from '../../instance-agent/operations/retention.ts';
import { JournalReader } from '../../journal/reader.ts';
import { verifyJournal } from '../../journal/verify.ts';
import { author, newInstance } from './record/sample.ts';

const DAY_MS = 86_400_000;
const inDays = (days: number) => Date.now() + days * DAY_MS;

afterEach(() => vi.useRealTimers());

function start({ journal, operations }: Instance, operationId: string, access: string, text = '') {
  const data = { tool: 'tool', source: 'source', access, status: 'running' };
  return journal.commit((tx) =>
    operations.appendWith(tx, { ...author, operationId, type: 'call.started', data }, { text }),
  );
}

function finish({ journal, operations }: Instance, operationId: string, text = '') {
  const ending = { status: 'succeeded', result: textResult(text) } as const;
  return journal.commit((tx) => operations.finish(tx, { ...author, operationId }, 'tool', ending));
}

function call(instance: Instance, id: string, access: string, text = '') {
  return Promise.all([start(instance, id, access, text), finish(instance, id, text)]);
}

const kept = ({ journal }: Instance) =>
  journal.db.prepare('SELECT operationId FROM payloads GROUP BY 1 ORDER BY min(seq)').pluck().all();

test('reads and writes each keep their time, counted from their end', async () => {
  const instance = newInstance();
  const retention = new Retention(instance, DEFAULT_LIMITS);
  await Promise.all([start(instance, 'slow', 'read'), call(instance, 'write', 'write')]);
  await Promise.all(Array.from({ length: 300 }, (_, i) => call(instance, `read ${i}`, 'read')));

  await retention.sweep(inDays(6));
  expect(kept(instance)).toHaveLength(302);
  await retention.sweep(inDays(8));
  expect(kept(instance)).toEqual(['slow', 'write']);

  vi.useFakeTimers({ toFake: ['Date'], now: inDays(85) });
  await finish(instance, 'slow');
  await retention.sweep(inDays(6));
  expect(kept(instance)).toEqual(['slow']);
  await retention.sweep(inDays(8));
  expect(kept(instance)).toEqual([]);
  expect(verifyJournal(instance.journal.db.name)).toMatchObject({ ok: true, size: 604 });
});

test('past the byte limit the oldest go first, but never those of an open operation', async () => {
  const instance = newInstance();
  const text = 'x'.repeat(1000);
  await Promise.all([
    start(instance, 'open', 'write', text),
    ...['a', 'b', 'c'].map((id) => call(instance, id, 'write', text)),
  ]);

  await new Retention(instance, { ...DEFAULT_LIMITS, retentionBytes: 3500 }).sweep();

  expect(kept(instance)).toEqual(['open', 'c']);
});

test('what is erased is in neither file, once no reader holds the write-ahead log', async () => {
  const instance = newInstance();
  const file = instance.journal.db.name;
  const onDisk = () => [file, `${file}-wal`].some((each) => readFileSync(each).includes('hush-hush'));
  const retention = new Retention(instance, DEFAULT_LIMITS);
  await Promise.all(
    Array.from({ length: 50 }, (_, i) => call(instance, `op ${i}`, 'write', 'hush-hush '.repeat(i * 20))),
  );
  const reader = JournalReader.open(file);
  reader.db.exec('BEGIN; SELECT count(*) FROM payloads');

  await retention.sweep(inDays(91));
  expect(onDisk()).toBe(true);
  reader.close();
  await retention.sweep(inDays(91));

  expect(onDisk()).toBe(false);
});

test('verify catches an edited result', async () => {
  const instance = newInstance();
  await call(instance, 'op', 'write', 'paid');

  instance.journal.db.exec(`UPDATE payloads SET json = replace(json, 'paid', 'owed') WHERE seq = 2`);

  expect(verifyJournal(instance.journal.db.name)).toEqual({
    ok: false,
    seq: 2,
    problem: expect.stringContaining('digest'),
  });
});
