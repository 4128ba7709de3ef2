import { truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { leafHash } from '../../journal/merkle.ts';
import { verifyJournal } from '../../journal/verify.ts';
import { fileWith, tamper } from './sample.ts';

const forged = '{"seq":5,"type":"forged"}';
const forgedLeaf = leafHash(Buffer.from(forged)).toString('hex');
const swap = 'UPDATE entries SET seq = -seq WHERE seq IN (3, 5); UPDATE entries SET seq = 8 + seq WHERE seq < 0';
const retargetIndex = (from: string, to: string) => `
  PRAGMA writable_schema = ON;
  UPDATE sqlite_schema SET sql = replace(sql, '${from}', '${to}') WHERE name = 'entries_by_actor';
  PRAGMA writable_schema = RESET;`;
const emptyIndex = `${retargetIndex('actor.id', 'none')} REINDEX entries_by_actor; ${retargetIndex('none', 'actor.id')}`;

test.each([
  ['an edit', `UPDATE entries SET body = replace(body, 'Ada', 'Eve') WHERE seq = 4`, 4, 'Entry 4 was changed'],
  ['added white space', `UPDATE entries SET body = body || ' ' WHERE seq = 9`, 9, 'Entry 9 was changed'],
  ['an edit with a fitting leaf hash', `REPLACE INTO entries VALUES (5, x'${forgedLeaf}', '${forged}')`, 5, '5 to 6'],
  ['a wiped hash', `UPDATE entries SET hashes = x'' WHERE seq = 2`, 2, 'Entry 2 was changed'],
  ['a deletion', 'DELETE FROM entries WHERE seq = 4', 4, 'Entry 4 is missing'],
  ['a deleted start', 'DELETE FROM entries WHERE seq < 3', 1, 'Entries 1 to 2 are missing'],
  ['a truncation', 'DELETE FROM entries WHERE seq > 6', 7, 'Entries 7 to 9 are missing'],
  ['an emptied table', 'DELETE FROM entries', 1, 'Entries 1 to 9 are missing'],
  ['a swap', swap, 3, 'Entry 3 is out of order'],
  ['a closed gap', 'DELETE FROM entries WHERE seq = 8; UPDATE entries SET seq = 8 WHERE seq = 9', 8, 'out of order'],
  ['a row added last', 'INSERT INTO entries SELECT 10, hashes, body FROM entries LIMIT 1', 10, 'added from outside'],
  ['a row added first', 'INSERT INTO entries SELECT 0, hashes, body FROM entries LIMIT 1', 0, 'added from outside'],
  [
    'a truncation with a fitting size',
    'DELETE FROM entries WHERE seq = 9; UPDATE journal_head SET size = 8',
    null,
    'root',
  ],
  ['a deleted head', 'DELETE FROM journal_head', null, 'head'],
  ['an index that hides entries', emptyIndex, null, 'entries_by_actor'],
])('%s is caught and placed', async (_, sql, seq, problem) => {
  const file = await fileWith(9);
  expect(verifyJournal(file)).toMatchObject({ ok: true, size: 9 });

  tamper(file, sql);

  expect(verifyJournal(file)).toEqual({ ok: false, seq, problem: expect.stringContaining(problem) });
});

test.each([0, 50, 30_000])('a file cut to %i bytes gets a cause and a remedy', async (bytes) => {
  const file = await fileWith(500);
  truncateSync(file, bytes);

  expect(() => verifyJournal(file)).toThrow(/(is damaged|holds no journal).*from a backup/);
});
