import { copyFileSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { beforeAll, describe, expect, test } from 'vitest';
import { joinUrl } from '../../contracts/addresses.ts';
import { holderMark, mintCallId } from '../../contracts/call-id.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { openGatewayStore } from '../../gateway/store/store.ts';
import { openInstance } from '../../instance-agent/instance.ts';
import { readEnrolment } from '../../instance-agent/link/enrolment.ts';
import { appendLeaf, EMPTY_FRONTIER, leafHash, rootOf } from '../../journal/merkle.ts';
import { connectV1, type TestClient } from '../harness/clients.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { handleOf, statusOf } from '../harness/operations.ts';
import { run, serve, tempFolder } from '../harness/postern.ts';
import { tamper } from '../journal/sample.ts';
import { copyOf, PATIENTLY, untilWitnessed } from './witnessed.ts';

let fleet: Fleet;
let instance: Instance;
let client: TestClient;
let manager: Account;
let oldCopy: string;
let size: number;

const put = (key: string) => client.callTool('record_put', { domain: 'notes', key, value: { text: `about ${key}` } });
const verify = (dir: string, ...args: string[]) => run(['journal', 'verify', '--dir', dir, ...args]);
const testimony = () => fleet.store.ledgers.of(instance.id).testimony();
const reset = ({ token }: Account) =>
  run([
    'witness',
    'reset',
    instance.name,
    '--reason',
    'Disk failed',
    '--gateway',
    fleet.replica().url,
    '--token',
    token,
  ]);

beforeAll(async () => {
  fleet = await startFleet();
  instance = await fleet.addInstance({ tools: { record_delete: { policy: 'ask' } }, handoffSeconds: 1 });
  manager = await instance.person('Mia', 'manager', { scope: 'manage' });
  client = await connectV1(instance.url, instance.owner.token);
  await client.callTool('domain_create', { domain: 'notes' });
  oldCopy = copyOf(instance.dir);
  for (const key of ['boiler', 'roof', 'gate']) await put(key);
  await untilWitnessed(fleet, instance);
  size = instance.journal().length;
});

/** Changes the file, then gives every entry and the head the hashes that they would have had. */
function rewrite(file: string, sql: string): void {
  const db = new Sqlite(file).exec(sql);
  let frontier = EMPTY_FRONTIER;
  for (const body of db.prepare<[], string>('SELECT body FROM entries ORDER BY seq').pluck().all()) {
    const grown = appendLeaf(frontier, leafHash(Buffer.from(body)));
    frontier = grown.frontier;
    db.prepare('UPDATE entries SET hashes = ? WHERE seq = ?').run(Buffer.concat(grown.completed), frontier.size);
  }
  db.prepare('UPDATE journal_head SET size = ?, root = ?').run(frontier.size, rootOf(frontier));
  db.close();
}

describe('journal verify', () => {
  const BLAME = `UPDATE entries SET body = replace(body, 'Mia', 'Eve')`;
  const BACKDATE = `UPDATE entries SET body = replace(body, '"at":"2', '"at":"1') WHERE seq = 3`;
  const SWAP = 'UPDATE entries SET seq = -seq WHERE seq IN (3, 5); UPDATE entries SET seq = 8 + seq WHERE seq < 0';
  const CUT = 'DELETE FROM entries WHERE seq > 6; DELETE FROM payloads WHERE seq > 6';

  test.concurrent.each([
    ['an edit', tamper, BACKDATE, 'Entry 3 was changed'],
    ['a deletion', tamper, 'DELETE FROM entries WHERE seq = 4', 'Entry 4 is missing'],
    ['a reordering', tamper, SWAP, 'Entry 3 is out of order'],
    ['a truncation with a valid head', rewrite, CUT, 'It ends at entry 6, but the gateway had witnessed'],
    [
      'a rewrite with valid hashes',
      rewrite,
      `${BLAME}; UPDATE people SET name = 'Eve' WHERE name = 'Mia'`,
      'rewritten',
    ],
    ['an old copy', (file: string) => copyFileSync(join(oldCopy, DATA_FILES.instance), file), '', 'an old copy'],
    ['an edited projection', tamper, `UPDATE people SET role = 'viewer' WHERE name = 'Mia'`, 'table "people"'],
    ['a document hidden from search', tamper, 'DELETE FROM record_words WHERE rowid < 10', 'table "record_words"'],
  ])('exits 1 on %s', async (_, change, sql, problem) => {
    const dir = copyOf(instance.dir);
    change(join(dir, DATA_FILES.instance), sql);

    const { code, stdout } = await verify(dir);

    expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringContaining(problem) });
  });

  test('passes a sound journal, and counts the entries past the last checkpoint', async () => {
    const copy = openInstance(copyOf(instance.dir));
    await copy?.journal.commit((tx) => tx.append({ type: 'note', actor: null, via: { kind: 'cli' }, data: {} }));
    copy?.close();

    const { code, json } = await verify(copy?.dir ?? '', '--json');

    expect({ code, json }).toMatchObject({
      code: 0,
      json: [{ entries: size + 1, unwitnessed: 1, witness: { witnessed: size } }],
    });
  });
});

describe('an export', () => {
  const exported = async (...filter: string[]) => {
    const file = join(tempFolder(), 'journal.jsonl');
    await instance.cli('journal', 'export', '--out', file, ...filter);
    return file;
  };
  const check = (file: string, ...args: string[]) => run(['journal', 'verify', '--json', '--file', file, ...args]);

  test('is verified with no data folder, against a root or key from elsewhere', async () => {
    const [file, root] = [await exported(), (await testimony()).checkpoints.at(-1)?.root ?? ''];
    const { x } = readEnrolment(instance.dir).privateKey;

    expect(await Promise.all([check(file, '--root', root, `--key=${x}`), check(file, '--key', 'other')])).toMatchObject(
      [
        { code: 0, json: [{ entries: size, complete: true, anchored: true }] },
        { code: 1, json: [{ problem: expect.stringContaining('--key') }] },
      ],
    );
  });

  test('that is filtered proves its entries, and says that it is not complete', async () => {
    const file = await exported('--type', 'record');

    expect(await check(file)).toMatchObject({ code: 0, json: [{ entries: 3, size, complete: false }] });
    writeFileSync(file, readFileSync(file, 'utf8').replace('about roof', 'about nothing'));
    expect(await check(file)).toMatchObject({ code: 1, json: [{ problem: expect.stringContaining('signed root') }] });
  });
});

test('a burst of writes shares its checkpoints', async () => {
  const before = (await testimony()).checkpoints.at(-1);
  for (let i = 0; i < 20; i++) await put(`burst ${i}`);
  await untilWitnessed(fleet, instance);

  const after = (await testimony()).checkpoints.at(-1);
  const elapsedMs = (after?.at ?? 0) - (before?.at ?? 0);
  expect((after?.serial ?? 0) - (before?.serial ?? 0)).toBeLessThanOrEqual(1 + elapsedMs / 2000);
});

describe('a restore', () => {
  const backup = join(tempFolder(), 'instance.tgz');
  const newId = () => mintCallId(holderMark(instance.id, instance.owner.directorId));
  let [waiting, lost] = ['', ''];

  test('is made from a private backup of the running agent, and waits for that agent to stop', async () => {
    waiting = handleOf(await client.callTool('record_delete', { domain: 'notes', key: 'roof' }));
    expect(await instance.cli('backup', '--out', backup)).toMatchObject({
      json: [{ files: ['instance.db', 'enrolment.json', 'postern.json'] }],
    });
    await put('lost');
    lost = instance.journal({ type: 'call.started' }).at(-1)?.operationId ?? '';

    expect(statSync(backup).mode & 0o777).toBe(0o600);
    expect(await instance.cli('restore', backup)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Stop it'),
    });
  });

  test('keeps what it replaces, interrupts what was open, and knows nothing of what came later', async () => {
    await instance.agent.stop();
    const entries = instance.journal().length;

    const [restored] = (await instance.cli('restore', backup)).json as { replaced: string }[];
    await instance.agent.start();

    expect(await verify(restored?.replaced ?? '', '--json')).toMatchObject({ json: [{ entries, unwitnessed: 0 }] });
    const statuses = await Promise.all([waiting, lost].map((id) => statusOf(client, id)));
    expect(statuses.map(({ status }) => status)).toEqual(['interrupted', 'unknown']);
    await expect.poll(() => statusOf(client, newId()), PATIENTLY).toMatchObject({ status: 'not_started' });
  });

  test('is a fork, which the gateway refuses and the agent logs while it goes on serving', async () => {
    expect((await put('after')).isError).toBeFalsy();
    await expect.poll(async () => (await testimony()).fork?.offered.size, PATIENTLY).toBe(instance.journal().length);

    expect(instance.agent.process.stderr()).toContain('THE JOURNAL HAS FORKED');
    expect(await verify(instance.dir)).toMatchObject({ code: 1, stdout: expect.stringContaining('witness reset') });
  });

  test('is accepted by a manager from before the fork, and not by one whom the key has listed since', async () => {
    const listed = await instance.person('Eve', 'manager', { scope: 'manage' });

    expect(await reset(listed)).toMatchObject({ code: 1, stderr: expect.stringContaining('before it forked') });
    expect(await reset(manager)).toMatchObject({ code: 0 });

    await expect.poll(() => instance.journal({ type: 'witness.reset' }).length, PATIENTLY).toBe(1);
    expect(await verify(instance.dir)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/gap\. Mia.*Disk failed/),
    });
    expect(await fleet.store.audit.list({ action: 'witness.reset', limit: 9 })).toMatchObject([
      { actor: { id: manager.directorId } },
    ]);
  });

  test('is like a rejoin into a fresh folder, which knows nothing of earlier ids either', async () => {
    await instance.agent.stop();
    const earlier = newId();
    const link = joinUrl(fleet.replica().url, await fleet.store.instances.rejoin(instance.id, 60_000));

    await serve(['agent', 'start', '--join', link, '--dir', tempFolder()]);

    expect((await statusOf(client, earlier)).status).toBe('unknown');
    await expect.poll(async () => (await testimony()).fork?.shared, PATIENTLY).toBe(0);
    expect(await reset(manager)).toMatchObject({ code: 0 });
  });
});

test('a running gateway is backed up with its checkpoints, and not restored over', async () => {
  const [backup, dir] = [join(tempFolder(), 'gateway.tgz'), tempFolder()];
  await fleet.cli('backup', '--out', backup);

  const [over, beside] = await Promise.all([fleet.cli('restore', backup), run(['restore', backup, '--dir', dir])]);

  expect([over, beside]).toMatchObject([
    { code: 1, stderr: expect.stringContaining('A server is using') },
    { code: 0, stderr: expect.stringContaining('postern gateway token revoke') },
  ]);
  expect(readdirSync(dir).filter((name) => statSync(join(dir, name)).mode & 0o077)).toEqual([]);
  const store = await openGatewayStore({ dir });
  expect(
    (
      await store.ledgers
        .of(instance.id)
        .testimony()
        .finally(() => store.close())
    ).gaps,
  ).toHaveLength(2);

  writeFileSync(backup, readFileSync(backup).subarray(0, -200));
  expect(await run(['restore', backup])).toMatchObject({ code: 1, stderr: expect.stringContaining('whole file') });
});

test('without the gateway, verify says how far it could check, and still mentions the gap', async () => {
  await fleet.replica().kill();

  const [lenient, strict] = await Promise.all([verify(instance.dir), verify(instance.dir, '--require-witness')]);

  expect(lenient.stdout).toMatch(/as far as this machine can tell.*not compared with the witness.*There is a gap/s);
  expect([lenient.code, strict.code]).toEqual([0, 1]);
});
