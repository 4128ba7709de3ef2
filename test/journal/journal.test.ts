import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { assert, describe, expect, test, vi } from 'vitest';
import { Failure } from '../../contracts/failure.ts';
import type { Journal, Projection } from '../../journal/journal.ts';
import {
  consistencyProof,
  leafHash,
  inclusionProof,
  verifyConsistency,
  verifyInclusion,
} from '../../journal/merkle.ts';
import { JournalReader } from '../../journal/reader.ts';
import { verifyJournal } from '../../journal/verify.ts';
import { appendAll, draft, fileWith, newFile, openJournal, tamper } from './sample.ts';

const notes: Projection = {
  tables: ['notes'],
  prepare(db) {
    const insert = db.prepare('INSERT INTO notes VALUES (?)');
    return ({ data }) => void insert.run(data.note);
  },
};
const openNotes = () =>
  openJournal(newFile(), { migrations: ['CREATE TABLE notes (note UNIQUE)'], projections: [notes] });
const note = (text: string) => draft({ data: { note: text } });
const notesIn = ({ db }: Journal) => db.prepare('SELECT note FROM notes ORDER BY rowid').pluck().all();
const statuses = async (commits: Promise<unknown>[]) => (await Promise.allSettled(commits)).map(({ status }) => status);

describe('commit', () => {
  test('work of one turn shares a commit, sees earlier work, and is hidden until durable', async () => {
    const journal = openNotes();
    const outside = JournalReader.open(journal.db.name);
    const batches: number[][] = [];
    const unsubscribe = journal.onCommitted((entries) => batches.push(entries.map(({ seq }) => seq)));

    void appendAll(journal, [note('a')]);
    const seen = journal.commit((tx) => {
      tx.append(note('b'));
      return { inside: notesIn(journal), outside: outside.page({}, { limit: 9 }) };
    });
    expect(notesIn(journal)).toEqual([]);
    expect(await seen).toEqual({ inside: ['a', 'b'], outside: [] });
    expect(outside.page({}, { limit: 9 })).toHaveLength(2);

    await journal.commit(() => 'appends nothing');
    unsubscribe();
    await appendAll(journal, [note('c')]);
    expect(batches).toEqual([[1, 2]]);
    outside.close();
  });

  test('work that expects company waits for it past its own turn, but not for long', async ({ onTestFinished }) => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    const journal = openNotes();
    const batches: number[] = [];
    journal.onCommitted((entries) => batches.push(entries.length));
    const add = (text: string, company: number) => journal.commit((tx) => tx.append(note(text)), company);

    void add('a', 2);
    await nextTurn();
    await add('b', 2);
    void add('c', 9);
    await add('in a hurry', 1);
    const alone = add('d', 9);
    await nextTurn();
    expect(batches).toEqual([2, 2]);
    vi.advanceTimersByTime(2);
    await alone;
    expect(batches).toEqual([2, 2, 1]);
  });

  test('a work that throws is rolled back alone, and leaves no gap in the tree', async () => {
    const journal = openNotes();
    const heard: unknown[] = [];
    journal.onCommitted((entries) => heard.push(...entries.map(({ data }) => data.note)));
    const commits = [['a'], ['lost', 'a'], ['b']].map((texts) => appendAll(journal, texts.map(note)));

    expect(await statuses(commits)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
    expect(notesIn(journal)).toEqual(['a', 'b']);
    expect(heard).toEqual(['a', 'b']);
    expect(verifyJournal(journal.db.name)).toMatchObject({ ok: true, size: 2 });
  });

  test('catching a failed append cannot keep an entry without its projection', async () => {
    const journal = openNotes();
    const swallowing = journal.commit((tx) => {
      tx.append(note('a'));
      expect(() => tx.append(note('a'))).toThrow('UNIQUE');
    });

    await expect(swallowing).rejects.toMatchObject({ code: 'SQLITE_CONSTRAINT_UNIQUE' });
    expect(verifyJournal(journal.db.name)).toMatchObject({ ok: true, size: 0 });
  });

  test('asynchronous work is refused, and a transaction is useless after its work', async () => {
    const journal = openJournal();
    const escaped = await journal.commit((tx) => tx);

    await expect(journal.commit(async (tx) => tx.append(draft()))).rejects.toThrow('synchronous');
    await expect(journal.commit(() => escaped.append(draft()))).rejects.toThrow('has ended');
    expect(verifyJournal(journal.db.name)).toMatchObject({ ok: true, size: 0 });
  });

  test('a full database refuses what does not fit, and commits again once there is room', async () => {
    const journal = openNotes();
    await appendAll(journal, [note('before')]);
    journal.db.pragma('max_page_count = 1');
    const commits = ['small', 'x'.repeat(100_000), 'after'].map((text) => appendAll(journal, [note(text)]));

    expect(await statuses(commits)).toEqual(['rejected', 'rejected', 'rejected']);
    await expect(commits[0]).rejects.toMatchObject({ code: 'SQLITE_FULL' });
    journal.db.pragma('max_page_count = 100000');
    expect(await appendAll(journal, [note('later')])).toMatchObject([{ seq: 2 }]);
    expect(notesIn(journal)).toEqual(['before', 'later']);
    expect(verifyJournal(journal.db.name)).toMatchObject({ ok: true, size: 2 });
  });

  test('when COMMIT itself fails, all of the batch rejects and the next one carries on', async () => {
    const sql = 'CREATE TABLE tasks (id INTEGER PRIMARY KEY, parent REFERENCES tasks DEFERRABLE INITIALLY DEFERRED)';
    const journal = openJournal(newFile(), { migrations: [sql] });
    const orphan = () => journal.db.exec('INSERT INTO tasks VALUES (1, 2)');

    expect(await statuses([appendAll(journal, [draft()]), journal.commit(orphan)])).toEqual(['rejected', 'rejected']);
    expect(await appendAll(journal, [draft()])).toMatchObject([{ seq: 1 }]);
    expect(verifyJournal(journal.db.name)).toMatchObject({ ok: true, size: 1 });
  });

  test('closing commits queued work and refuses more', async () => {
    const journal = openJournal();
    const queued = appendAll(journal, [draft()]);
    journal.close();

    expect(verifyJournal(journal.db.name)).toMatchObject({ ok: true, size: 1 });
    expect(await queued).toHaveLength(1);
    await expect(appendAll(journal, [draft()])).rejects.toThrow('closed');
  });

  test('lone surrogates and NULs come back, can be searched for, and verify', async () => {
    const journal = openJournal();
    const tools = ['a', 'a\0b', 'a\0c', '\ud800', '\udc00', '\ufffd', '😀', '"\\\u2028'];
    await appendAll(
      journal,
      tools.map((tool) => draft({ data: { tool } })),
    );

    for (const tool of tools) expect([...journal.reader.entries({ tool })].map(({ data }) => data)).toEqual([{ tool }]);
    expect(verifyJournal(journal.db.name)).toMatchObject({ ok: true, size: tools.length });
  });
});

describe('open', () => {
  test('a new journal is private and fully synchronous', () => {
    const { db } = openJournal();

    expect(['', '-wal', '-shm'].map((end) => statSync(db.name + end).mode & 0o777)).toEqual([0o600, 0o600, 0o600]);
    expect(['journal_mode', 'synchronous'].map((name) => db.pragma(name, { simple: true }))).toEqual(['wal', 2]);
  });

  test('a reopened journal extends the same tree, and proves it from its rows', async () => {
    const journal = openJournal(await fileWith(11));
    const { tree } = journal.reader;
    const old = tree.head() ?? assert.fail();
    const [entry] = await appendAll(journal, [draft(), draft(), draft()]);
    const head = tree.head() ?? assert.fail();
    const leaf = leafHash(Buffer.from(JSON.stringify(entry)));

    expect(verifyConsistency(old, head, consistencyProof(tree.subtrees, 11, 14))).toBe(true);
    expect(verifyInclusion(leaf, 11, head, inclusionProof(tree.subtrees, 11, 14))).toBe(true);
    expect(verifyJournal(journal.db.name)).toEqual({ ok: true, ...head });
  });

  test('only new migrations run, a failed one changes nothing, and a newer file is refused', () => {
    const file = newFile();
    const [first, second] = ['CREATE TABLE a (x)', 'CREATE TABLE b (x)'];
    openJournal(file, { migrations: [first] }).close();
    expect(() => openJournal(file, { migrations: [first, second, 'nonsense'] })).toThrow('syntax error');
    openJournal(file, { migrations: [first, second] }).close();

    expect(() => openJournal(file, { migrations: [first] })).toThrow(/format version 2.*Upgrade/);
    tamper(file, 'PRAGMA user_version = 999');
    expect(() => JournalReader.open(file)).toThrow(/format version 999.*Upgrade/);
  });

  test.each([
    ['text', (file: string) => writeFileSync(file, 'not a database '.repeat(100))],
    ["another program's database", (file: string) => tamper(file, 'CREATE TABLE theirs (x)')],
  ])('a file that holds %s is refused and left alone', (_, make) => {
    const file = newFile();
    make(file);
    const before = readFileSync(file);

    expect(() => openJournal(file)).toThrow(Failure);
    expect(() => JournalReader.open(file)).toThrow(Failure);
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  test.each([
    'DELETE FROM entries WHERE seq > 4',
    'DELETE FROM entries',
    'DELETE FROM entries WHERE seq = 4',
    'DELETE FROM journal_head',
    'UPDATE journal_head SET size = 4',
    'UPDATE journal_head SET root = zeroblob(32)',
    'DROP TABLE entries',
  ])('nothing can be appended after %s', async (sql) => {
    const file = await fileWith(6);
    tamper(file, sql);

    expect(() => openJournal(file)).toThrow(/is damaged.*from a backup/);
  });
});
