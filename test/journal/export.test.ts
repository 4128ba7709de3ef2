import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'csv-parse/sync';
import { beforeAll, expect, test } from 'vitest';
import { run, tempFolder } from '../harness/postern.ts';
import { startProcess } from '../harness/process.ts';
import { applyAll, newInstance } from '../instance-agent/record/sample.ts';
import { appendAll, draft, emile } from './sample.ts';

const FORMULAS = ['=1+1', '+1', '-1', '@SUM(A1)', '  =1', '\t=1', '\n=1', 'a;=1', '",=1'];

const instance = newInstance();
const journal = (...args: string[]) => run(['journal', ...args, '--dir', instance.dir]);

beforeAll(async () => {
  const call = { actor: emile, operationId: 'op_1' };
  await appendAll(instance.journal, [
    draft({ ...call, data: { tool: 'write_file', status: 'running', summary: 'path=a.txt' } }),
    draft({ ...call, type: 'call.finished', data: { tool: 'write_file', status: 'failed' } }),
    ...FORMULAS.map((client) => draft({ type: 'note', via: { kind: 'remote', client } })),
  ]);
  await applyAll(
    instance,
    Array.from({ length: 150 }, (_, i) => ({ type: 'put', domain: 'd', key: `k${i}`, value: i })),
  );
});

test('JSON Lines are the selected entries, whole', async () => {
  const { json, stderr } = await journal('export', '--type', 'record');

  expect(json).toEqual([...instance.journal.reader.entries({ type: 'record' })]);
  expect(json).toHaveLength(150);
  expect(stderr).toBe('');
});

test('CSV says who changed what and how it ended, and holds no formula', async () => {
  const out = join(tempFolder(), 'month.csv');

  expect((await journal('export', '--out', out, '--json')).json).toEqual([{ file: out, entries: 162 }]);

  const rows = parse<Record<string, string>>(readFileSync(out), { bom: true, columns: true });
  expect(rows[0]).toMatchObject({ person: 'Émile', tool: 'write_file', what: 'path=a.txt', status: 'failed' });
  expect(rows.at(-1)).toMatchObject({ seq: '162', person: 'Ada', type: 'record.put', what: 'd/k149, revision 1' });
  expect(rows.flatMap((row) => Object.values(row)).filter((cell) => /^\s*[=+@-]/.test(cell))).toEqual([]);
  expect(readFileSync(out, 'utf8')).toContain(',"a;=1",');
  expect(statSync(out).mode & 0o777).toBe(0o600);
});

test('an export cannot replace the journal, or mix CSV into --json', async () => {
  expect(await journal('export', '--out', instance.journal.db.name)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('own files'),
  });
  expect(await journal('export', '--format', 'csv', '--json')).toMatchObject({ code: 2, stdout: '' });
});

test('--follow shows what is there and then each new match, once', async () => {
  const binary = fileURLToPath(new URL('../../dist/ops/postern.js', import.meta.url));
  const { printed, stdout } = startProcess(process.execPath, [
    binary,
    'journal',
    'list',
    '--follow',
    '--actor',
    'émile',
    '--dir',
    instance.dir,
  ]);
  await printed('stdout', /call\.finished/);

  await appendAll(instance.journal, [draft({ type: 'other' }), draft({ type: 'later', actor: emile })]);

  await printed('stdout', /later\n/);
  expect(
    stdout()
      .trim()
      .split('\n')
      .map((line) => Number.parseInt(line)),
  ).toEqual([1, 2, 164]);
});

test('rebuild works with no agent running', async () => {
  const stopped = newInstance();
  await applyAll(stopped, [{ type: 'put', domain: 'd', key: 'k', value: 1 }]);
  stopped.close();

  expect((await run(['journal', 'rebuild', '--json', '--dir', stopped.dir])).json).toEqual([{ ok: true, entries: 2 }]);
});
