import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { DATA_FILES } from '../../../contracts/data-files.ts';
import { OUTCOME_META } from '../../../contracts/results.ts';
import { JournalReader } from '../../../journal/reader.ts';
import { clients, connectV1, connectV2In2026, type TestClient } from '../../harness/clients.ts';
import { type Instance, startFleet } from '../../harness/fleet.ts';
import { connectStdio } from '../../harness/operations.ts';
import { tamper } from '../../journal/sample.ts';

let instance: Instance;
let owner: TestClient;

/** The structured result, or the code of the refusal. */
async function ask(
  client: Pick<TestClient, 'callTool'>,
  tool: string,
  args?: Record<string, unknown>,
): Promise<Record<string, unknown>> {
  const { structuredContent, _meta } = await client.callTool(tool, args);
  return (structuredContent ?? _meta?.[OUTCOME_META]) as Record<string, unknown>;
}

beforeAll(async () => {
  instance = await (await startFleet()).addInstance({ limits: { readRetentionMs: 1000, retentionBytes: 1 } });
  owner = await connectV1(instance.url, instance.owner.token);
  await ask(owner, 'domain_create', { domain: 'notes' });
});

describe.each(clients.map((client, index) => ({ ...client, domain: `d${index}` })))('$name', ({ connect, domain }) => {
  test('writes, finds, deletes and restores a document', async () => {
    const client = await connect(instance.url, instance.owner.token);
    const doc = { domain, key: 'plan' };
    expect((await client.listTools()).filter(({ name }) => /^(record|domain)_/.test(name))).toHaveLength(11);

    expect(await ask(client, 'record_put', { ...doc, value: {} })).toMatchObject({ code: 'domain_unknown' });
    await ask(client, 'domain_create', { domain });
    expect(await ask(client, 'record_put', { ...doc, value: { city: 'Zürich' } })).toEqual({ ...doc, revision: 1 });
    await ask(client, 'record_patch', { ...doc, patch: { done: true }, expectedRevision: 1 });
    expect(await ask(client, 'record_search', { domain, query: 'zürich' })).toMatchObject({ documents: [doc] });
    await ask(client, 'record_delete', { ...doc, expectedRevision: 2 });
    expect(await ask(client, 'record_get', doc)).toMatchObject({ code: 'document_unknown' });
    await ask(client, 'record_restore', { ...doc, revision: 2 });

    expect(await ask(client, 'record_get', doc)).toMatchObject({ revision: 4, value: { city: 'Zürich', done: true } });
    expect((await ask(client, 'record_get', { ...doc, revision: 1 })).value).toEqual({ city: 'Zürich' });
    expect((await ask(client, 'record_history', doc)).revisions).toHaveLength(4);
  });
});

test('of many writers who saw one revision, one wins', async () => {
  const doc = { domain: 'notes', key: 'raced' };
  await ask(owner, 'record_put', { ...doc, value: 0 });

  const answers = await Promise.all(
    [1, 2, 3, 4].map((value) => ask(owner, 'record_put', { ...doc, value, expectedRevision: 1 })),
  );

  expect(answers.filter(({ code }) => code === 'revision_conflict')).toHaveLength(3);
  expect(await ask(owner, 'record_get', doc)).toMatchObject({
    revision: 2,
    value: answers.findIndex(({ revision }) => revision) + 1,
  });
});

test('a __proto__ member survives the whole way there and back', async () => {
  const [doc, json] = [{ domain: 'notes', key: 'proto' }, '{"__proto__":{"a":1}}'];
  await ask(owner, 'record_put', { ...doc, value: JSON.parse(json) });

  expect(JSON.stringify((await ask(owner, 'record_get', doc)).value)).toBe(json);
});

test('a cursor works only for its person and its list, and a viewer cannot write', async () => {
  const viewer = await connectV1(instance.url, (await instance.person('Vi', 'viewer', { sources: ['records'] })).token);
  await ask(owner, 'domain_create', { domain: 'second' });
  const { nextCursor: cursor } = await ask(owner, 'domain_list', { limit: 1 });

  expect((await ask(owner, 'domain_list', { cursor })).domains).toContainEqual(
    expect.objectContaining({ domain: 'second' }),
  );
  expect(await ask(viewer, 'domain_list', { cursor })).toMatchObject({ code: 'invalid_arguments' });
  expect(await ask(owner, 'record_list', { domain: 'notes', cursor })).toMatchObject({ code: 'invalid_arguments' });
  expect(await ask(viewer, 'domain_create', { domain: 'mine' })).toMatchObject({ code: 'role_too_low' });
});

test('a running agent erases arguments past its limit, and the record keeps its values', async () => {
  await ask(owner, 'record_put', { domain: 'notes', key: 'kept', value: 'for good' });
  const stored = () => {
    const reader = JournalReader.open(join(instance.dir, DATA_FILES.instance));
    const count = reader.db.prepare('SELECT count(*) FROM payloads').pluck().get();
    reader.close();
    return count;
  };

  await expect.poll(stored, { timeout: 30_000 }).toBe(0);
  expect(await ask(owner, 'record_get', { domain: 'notes', key: 'kept' })).toMatchObject({ value: 'for good' });
});

test('a rebuild under a running agent takes back a role that the log never gave', async () => {
  const eve = await instance.person('Eve', 'viewer');
  const client = await connectV1(instance.url, eve.token);
  tamper(join(instance.dir, DATA_FILES.instance), `UPDATE people SET role = 'manager' WHERE name = 'Eve'`);
  await instance.person('Another', 'viewer');
  expect(await ask(client, 'whoami')).toMatchObject({ role: 'manager' });

  expect(await instance.cli('journal', 'rebuild')).toMatchObject({ code: 0, json: [{ ok: true }] });

  expect(await ask(client, 'whoami')).toMatchObject({ role: 'viewer' });
});

test('focus belongs to one session, and without it a domain is never guessed', async () => {
  const {
    url,
    owner: { token },
  } = instance;
  const [focused, other, sessionless] = await Promise.all([
    connectV1(url, token),
    connectV1(url, token),
    connectV2In2026(url, token),
  ]);
  const write = (client: TestClient, key: string) => ask(client, 'record_put', { key, value: 1 });
  await ask(focused, 'domain_focus', { domain: 'notes' });

  expect(await write(focused, 'one')).toMatchObject({ domain: 'notes', revision: 1 });
  expect(await write(other, 'two')).toMatchObject({ code: 'domain_required' });
  expect(await ask(sessionless, 'domain_focus', { domain: 'notes' })).toMatchObject({ code: 'focus_unavailable' });

  await instance.agent.restart();
  expect(await write(focused, 'three')).toMatchObject({ code: 'domain_required' });
});

test('a stdio connection has a focus of its own, and a later choice never redirects a write', async () => {
  const [focused, other] = await Promise.all([connectStdio(instance.dir), connectStdio(instance.dir)]);
  const domains = Array.from({ length: 10 }, (_, index) => `focus${index}`);
  await Promise.all(domains.map((domain) => ask(owner, 'domain_create', { domain })));

  const written = await Promise.all(
    domains.map(async (domain) => {
      const [, put] = await Promise.all([
        ask(focused, 'domain_focus', { domain }),
        ask(focused, 'record_put', { key: domain, value: 1 }),
      ]);
      return put.domain === domain ? 'as sent' : (put.domain ?? put.code);
    }),
  );

  expect(written.filter((where) => where !== 'as sent' && where !== 'domain_required')).toEqual([]);
  expect(written.at(-1)).toBe('as sent');
  expect(await ask(other, 'record_put', { key: 'k', value: 1 })).toMatchObject({ code: 'domain_required' });
});
