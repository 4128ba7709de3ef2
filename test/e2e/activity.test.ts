import { join } from 'node:path';
import Database from 'better-sqlite3';
import { beforeAll, describe, expect, test } from 'vitest';
import { DATA_FILES } from '../../contracts/data-files.ts';
import type { Entry } from '../../contracts/entry.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { run } from '../harness/postern.ts';
import { outcomeOf, RawClient } from '../harness/rpc.ts';
import { tempFolder } from '../harness/scratch.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

let fleet: Fleet;
let instance: Instance;
let ada: Account & { personId: string };
let bo: Account;

const call = async ({ token }: Account, tool: string, args?: object) =>
  (await new RawClient(instance.url, token).call(tool, args)).result;
const activity = async (account: Account, args?: object) =>
  (await call(account, 'activity_list', args))?.structuredContent as { entries: Entry[]; nextCursor?: string };

beforeAll(async () => {
  fleet = await startFleet();
  instance = await fleet.addInstance({ mcpServers: { tools: toolsServer({ isolation: 'shared' }).config } });
  ada = await instance.person('Ada', 'editor');
  bo = await instance.person('Bo', 'editor');
  await call(ada, 'append', { text: 'a', path: '/ada.txt' });
  await call(ada, 'echo', { text: 'Reads are not journalled.' });
  await call(bo, 'append', { text: 'b', path: '/bo.txt' });
});

test('whoami gives the person, their role and the scopes of the token', async () => {
  const result = await call(await fleet.token(ada, { scope: 'read' }), 'whoami');

  const expected = { id: ada.personId, name: 'Ada', role: 'editor', scopes: ['read'], instance: instance.name };
  expect(result?.structuredContent).toMatchObject(expected);
});

describe('activity_list', () => {
  test('shows an editor their own writes, newest first, and nobody else', async () => {
    const { entries } = await activity(ada);

    expect(entries).toMatchObject([
      { type: 'call.finished', actor: { name: 'Ada' }, data: { tool: 'append', status: 'succeeded' } },
      { type: 'call.started', actor: { name: 'Ada' }, data: { tool: 'append' } },
    ]);
    expect(entries[1]?.data.summary).toContain('/ada.txt');
    expect((await activity(ada, { actor: 'Bo' })).entries).toEqual([]);
  });

  test('shows a manager who did what, but not with which arguments', async () => {
    const { entries } = await activity(instance.owner, { type: 'call' });

    expect(entries.map(({ actor }) => actor?.name)).toEqual(['Bo', 'Bo', 'Ada', 'Ada']);
    expect(JSON.stringify(entries)).not.toMatch(/summary|\.txt/);
  });

  test('keeps a summary from a token that does not cover its source', async () => {
    const { entries } = await activity(await fleet.token(ada, { scope: 'read:other' }));

    expect(entries.map(({ data }) => 'summary' in data)).toEqual([false, false]);
  });

  test('pages by a cursor that is useless to anyone else', async () => {
    const first = await activity(ada, { limit: 1 });
    const next = { limit: 1, cursor: first.nextCursor };

    expect(await activity(ada, next)).toEqual({ entries: [expect.objectContaining({ type: 'call.started' })] });
    for (const other of [bo, instance.owner]) {
      expect(outcomeOf(await call(other, 'activity_list', next))?.code).toBe('invalid_arguments');
    }
  });
});

describe('journal verify', () => {
  /** Verifies a copy of the instance's file in which `sql` has run. */
  async function verifyAfter(sql: string, seq: number | undefined) {
    const dir = tempFolder();
    const live = new Database(join(instance.dir, DATA_FILES.instance), { readonly: true });
    await live.backup(join(dir, DATA_FILES.instance)).finally(() => live.close());
    const copy = new Database(join(dir, DATA_FILES.instance));
    expect(copy.prepare(`${sql} WHERE seq = ?`).run(seq).changes).toBe(1);
    copy.close();
    return run(['journal', 'verify', '--dir', dir]);
  }

  test('passes while the agent runs', async () => {
    const { code, json } = await instance.cli('journal', 'verify');

    expect({ code, json }).toMatchObject({ code: 0, json: [{ ok: true, entries: instance.journal().length }] });
  });

  test.each([
    { damage: "Ada's write is put down to Bo", sql: `UPDATE entries SET body = replace(body, '"Ada"', '"Bo"')`, at: 0 },
    { damage: 'an entry in the middle is deleted', sql: 'DELETE FROM entries', at: 0 },
    { damage: 'the last entry is deleted', sql: 'DELETE FROM entries', at: -1 },
  ])('exits 1 and names the place when $damage', async ({ sql, at }) => {
    const seq = instance.journal({ type: 'call' }).at(at)?.seq;

    const { code, stdout } = await verifyAfter(sql, seq);

    expect(code).toBe(1);
    expect(stdout).toMatch(new RegExp(`entry ${seq}\\b`, 'i'));
  });
});
