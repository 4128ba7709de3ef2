import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { MAX_VALUE_BYTES, type RecordAction } from '../../../contracts/record.ts';
import { type Instance, PROJECTIONS } from '../../../instance-agent/instance.ts';
import { runCommand } from '../../../instance-agent/owner/commands.ts';
import { LIVE_REBUILD_MS } from '../../../instance-agent/owner/journal-commands.ts';
import { mergePatch } from '../../../instance-agent/record/merge-patch.ts';
import type { Page } from '../../../instance-agent/record/page.ts';
import { applyAll, newInstance } from './sample.ts';

const doc = { domain: 'notes', key: 'plan' };
const put = (key: string, value: unknown): RecordAction => ({ type: 'put', domain: 'notes', key, value });
const keysOf = ({ items }: Page<{ key: string }>) => items.map(({ key }) => key);

afterEach(() => vi.restoreAllMocks());

test('a change needs the current revision, and revisions go on counting after a delete', async () => {
  const instance = newInstance();

  expect(
    await applyAll(instance, [
      { type: 'put', ...doc, value: { a: 1 } },
      { type: 'put', ...doc, value: 'unseen' },
      { type: 'patch', ...doc, patch: { b: 2 }, expectedRevision: 1 },
      { type: 'delete', ...doc, expectedRevision: 1 },
      { type: 'delete', ...doc, expectedRevision: 2 },
      { type: 'patch', ...doc, patch: {}, expectedRevision: 3 },
      { type: 'put', ...doc, value: 'stale', expectedRevision: 2 },
      { type: 'restore', ...doc, revision: 3 },
      { type: 'put', ...doc, value: null },
      { type: 'restore', ...doc, revision: 2, expectedRevision: 4 },
    ]),
  ).toMatchObject([
    { revision: 1 },
    { code: 'revision_conflict', message: expect.stringContaining('is at revision 1') },
    { revision: 2 },
    { code: 'revision_conflict', message: expect.stringContaining('is at revision 2') },
    { revision: 3 },
    { code: 'document_unknown' },
    { code: 'revision_conflict', message: expect.stringContaining('was deleted at revision 3') },
    { code: 'revision_unknown' },
    { revision: 4 },
    { revision: 5 },
  ]);
  expect(instance.record.get('notes', 'plan')).toMatchObject({ revision: 5, value: { a: 1, b: 2 }, updatedBy: 'Ada' });
  const changes = instance.record.history('notes', 'plan').items.map(({ change }) => change);
  expect(changes).toEqual(['restored', 'put', 'deleted', 'patched', 'put']);
  expect(instance.record.domains().items).toMatchObject([{ domain: 'notes', documents: 1 }]);
});

test.each([
  ['a value past the limit', put('k', 'é'.repeat(MAX_VALUE_BYTES / 2)), 'value_too_large'],
  ['a deep value', put('k', JSON.parse('['.repeat(101) + ']'.repeat(101))), 'value_too_large'],
  ['a BigInt', put('k', { n: 1n }), 'invalid_arguments'],
  ['no value', put('k', undefined), 'invalid_arguments'],
  ['a NUL in the key', put('a\0b', 1), 'invalid_arguments'],
])('%s is refused, and leaves not even its domain', async (_, action, code) => {
  const instance = newInstance();

  expect(await applyAll(instance, [action])).toMatchObject([{ code }]);
  expect(instance.journal.reader.tree.lastSeq()).toBe(0);
});

test.each([
  [{ a: { b: 1, c: 2 } }, { a: { b: null, d: 3 } }, { a: { c: 2, d: 3 } }],
  [{ a: [1, 2] }, { a: [null] }, { a: [null] }],
  [[1], { a: { b: null } }, { a: {} }],
  [{ kept: null }, {}, { kept: null }],
  [{ a: 1 }, 'text', 'text'],
])('%j patched with %j is %j', (target, patch, merged) => {
  expect(mergePatch(target, patch)).toEqual(merged);
});

test('__proto__ is a member like any other', async () => {
  const instance = newInstance();

  await applyAll(instance, [
    put('plan', JSON.parse('{"__proto__":{"a":1}}')),
    { type: 'patch', ...doc, patch: JSON.parse('{"__proto__":{"b":2}}'), expectedRevision: 1 },
  ]);

  expect(JSON.stringify(instance.record.get('notes', 'plan')?.value)).toBe('{"__proto__":{"a":1,"b":2}}');
});

test('search takes plain words in any script, and sees only current values of its domain', async () => {
  const instance = newInstance();
  await applyAll(instance, [
    put('fr', { title: 'Le CAFÉ est fermé', tags: ['not-open'] }),
    put('ja', '東京都の天気'),
    put('ru', 'Привет, мир'),
    put('hi', 'नमस्ते दुनिया'),
    put('plan', 'first draft'),
    { type: 'put', ...doc, value: 'final', expectedRevision: 1 },
    { type: 'put', domain: 'other', key: 'x', value: 'café' },
  ]);
  const found = (query: string) => keysOf(instance.record.search('notes', query));

  expect(['cafe FERM', '京都', 'привет', 'दुनिया', 'plan fin', 'NOT "open'].flatMap(found)).toEqual([
    'fr',
    'ja',
    'ru',
    'hi',
    'plan',
    'fr',
  ]);
  expect(['draft', 'title', 'cafe OR final', '都京', '*', 'words:cafe', '"\0'].flatMap(found)).toEqual([]);
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (query) => found(query).length <= 5),
    { seed: 7386 },
  );
});

test('pages are bounded in count and bytes, and together hold everything once', async () => {
  const instance = newInstance();
  const keys = ['a/1', 'a/2', 'a/3', 'a/4', 'a/5'];
  await applyAll(instance, [
    ...keys.map((key) => put(key, `text ${'x'.repeat(20_000)}`)),
    put('b', 'y'.repeat(99_000)),
  ]);
  const pagesOf = (read: (after?: string) => Page<{ key: string }>, after?: string): string[][] => {
    const page = read(after);
    return [keysOf(page), ...(page.next === undefined ? [] : pagesOf(read, page.next))];
  };
  const { record } = instance;

  expect(pagesOf((after) => record.list('notes', { after }))).toEqual([['a/1', 'a/2'], ['a/3', 'a/4'], ['a/5'], ['b']]);
  expect(pagesOf((after) => record.list('notes', { after, prefix: 'a/', limit: 1 }))).toEqual(keys.map((key) => [key]));
  expect(
    pagesOf((after) => record.search('notes', 'text', { after }))
      .flat()
      .toSorted(),
  ).toEqual(keys);
});

function derived({ journal, record }: Instance): unknown[] {
  const rows = PROJECTIONS.flatMap(({ tables }) =>
    tables.map((table) => journal.db.prepare(`SELECT * FROM ${table}`).all()),
  );
  return [rows, ['red', 'green', 'blue'].map((word) => record.search('a', word))];
}

test('a rebuild derives what any run of actions left, whatever has happened to the tables', async () => {
  const instance = newInstance();
  const value = fc.dictionary(fc.constantFrom('x', 'y'), fc.constantFrom('red', 'green blue', null, 7));
  const draws = fc.record({
    kind: fc.nat(3),
    domain: fc.constantFrom('a', 'b'),
    key: fc.constantFrom('k', 'l', 'é', 'n'),
    value,
  });
  for (const { kind, domain, key, value: drawn } of fc.sample(draws, { seed: 7386, numRuns: 200 })) {
    const target = { domain, key, expectedRevision: instance.record.stateOf(domain, key).revision };
    const actions: RecordAction[] = [
      { type: 'put', ...target, value: drawn },
      { type: 'patch', ...target, patch: drawn },
      { type: 'delete', ...target },
      { type: 'restore', ...target, revision: 1 },
    ];
    await applyAll(instance, actions.slice(kind, kind + 1));
  }
  const before = derived(instance);
  instance.journal.db.exec(`UPDATE record_documents SET value = '0'; DELETE FROM record_words WHERE rowid % 2`);

  expect(instance.journal.rebuild()).toBeGreaterThan(100);
  expect(derived(instance)).toEqual(before);
});

test('a rebuild from a damaged log changes nothing', async () => {
  const instance = newInstance();
  await applyAll(instance, [put('k', 'red'), put('l', 'green')]);
  const before = derived(instance);
  instance.journal.db.exec(`UPDATE entries SET body = replace(body, 'green', 'blue')`);

  expect(() => instance.journal.rebuild()).toThrow('Entry 3 was changed');
  expect(derived(instance)).toEqual(before);
});

test('a rebuild that would hold up a running agent is undone, and says to stop the agent', async () => {
  const instance = newInstance();
  await applyAll(instance, [put('k', 'red')]);
  const before = derived(instance);
  vi.spyOn(performance, 'now').mockReturnValueOnce(0).mockReturnValue(LIVE_REBUILD_MS);

  expect(await runCommand('journal.rebuild', {}, { instance })).toEqual({
    failure: expect.stringContaining('Stop the agent'),
  });
  expect(derived(instance)).toEqual(before);
});
