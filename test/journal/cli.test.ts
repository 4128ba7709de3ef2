import { dirname } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import type { Entry, EntryDraft } from '../../contracts/entry.ts';
import { PROJECTIONS } from '../../instance-agent/instance.ts';
import { MIGRATIONS } from '../../instance-agent/schema.ts';
import { parsePeriodEdge } from '../../ops/cli/journal-time.ts';
import { run } from '../harness/postern.ts';
import { appendAll, draft, emile, fileWith, newFile, openJournal, tamper } from './sample.ts';

const file = newFile();
let written: Entry[];

const journalCommand = (of: string, ...args: string[]) => run(['journal', ...args, '--dir', dirname(of)]);

beforeAll(async () => {
  const contacts = `CREATE TABLE contacts (person_id, email); INSERT INTO contacts VALUES ('p_emile', 'e@example.com')`;
  const data = { tool: 'write_file', status: 'done', summary: 'path=\u001b[2J\na.txt' };
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse('2026-03-31T14:00Z') });
  written = await appendAll(openJournal(file, { migrations: [contacts] }), [
    draft({ type: 'person.added', actor: null, via: { kind: 'cli' } }),
    draft({ type: 'call.finished', actor: emile, via: { kind: 'remote', client: 'cursor' }, data }),
  ]);
  vi.useRealTimers();
});

test('list shows who did what, and no entry can drive the terminal', async () => {
  const { stdout } = await journalCommand(file, 'list');

  expect(stdout.replaceAll(/ +/g, ' ').split('\n')).toEqual([
    ' 1 2026-03-31T14:00:00.000Z - cli person.added',
    ' 2 2026-03-31T14:00:00.000Z Émile remote (cursor) call.finished write_file done path=\\u001b[2J\\u000aa.txt',
    '',
  ]);
});

test('list says why a call did not run, and not that an old one is running', async () => {
  const calls = newFile();
  await appendAll(openJournal(calls), [
    draft({ type: 'call.started', data: { tool: 'move', status: 'running', summary: 'path=a' } }),
    draft({ type: 'call.finished', data: { tool: 'move', status: 'not_started', reason: 'Ada denied the call.' } }),
  ]);

  const { stdout } = await journalCommand(calls, 'list');

  expect(stdout).toMatch(/call.started +move +path=a\n.*call.finished +move +not_started +Ada denied the call.\n$/);
});

test.each([
  ['--since 2026-03-31 --until 2026-03-31', [1, 2]],
  ['--since 2026-03-31T14:01', []],
  ['--actor E@example.com', [2]],
  ['--actor nobody@example.com', []],
  ['--actor émile --type call --tool write_file', [2]],
])('list --json %s prints those entries and nothing else', async (flags, seqs) => {
  const stdout = seqs.map((seq) => `${JSON.stringify(written[seq - 1])}\n`).join('');

  expect(await journalCommand(file, 'list', '--json', ...flags.split(' '))).toEqual({ code: 0, stdout, stderr: '' });
});

test.each(['--since 03/04/2026', '--since 1h --until 2h'])('list %s is bad usage', async (flags) => {
  expect(await journalCommand(file, 'list', ...flags.split(' '))).toMatchObject({ code: 2, stdout: '' });
});

test('times are in UTC unless they say otherwise, and doubtful ones are refused', () => {
  expect(parsePeriodEdge('2026-03-31 14:00', 'end')).toEqual(new Date('2026-03-31T14:00Z'));
  expect(parsePeriodEdge('2026-03-31T16:00:00+02:00', 'start')).toEqual(new Date('2026-03-31T14:00Z'));
  expect(parsePeriodEdge('2026-03-31', 'end')).toEqual(new Date('2026-03-31T23:59:59.999Z'));
  expect((Date.now() - parsePeriodEdge('24h', 'start').getTime()) / 3_600_000).toBeCloseTo(24);
  for (const text of ['', '24', '2026', '2026-03', '2026-02-30', '2026-13-01', '2026-03-31T25:00', '14:00', '1M']) {
    expect(() => parsePeriodEdge(text, 'start')).toThrow('Write a date');
  }
});

test('verify passes while another process keeps writing', async () => {
  const journal = openJournal(newFile(), { migrations: MIGRATIONS, projections: PROJECTIONS });
  const note = draft({ type: 'note' });
  await appendAll(journal, Array<EntryDraft>(5000).fill(note));
  let verifying = true;
  const verified = journalCommand(journal.db.name, 'verify').finally(() => (verifying = false));
  while (verifying) await appendAll(journal, [note]);

  expect(await verified).toMatchObject({ code: 0, stdout: expect.stringContaining('intact') });
});

test('verify exits 1 and names the entry that was removed', async () => {
  const damaged = await fileWith(5);
  tamper(damaged, 'DELETE FROM entries WHERE seq = 3');

  expect(await journalCommand(damaged, 'verify', '--json')).toMatchObject({
    code: 1,
    json: [{ ok: false, seq: 3, problem: 'Entry 3 is missing.' }],
  });
});
