import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { beforeAll, describe, expect, test } from 'vitest';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { type RefusalCode, refusals } from '../../contracts/refusals.ts';
import { connectV1 } from '../harness/clients.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { run } from '../harness/postern.ts';
import { ERAS, outcomeOf, post, RawClient, type Reply, textOf } from '../harness/rpc.ts';
import { tempFolder } from '../harness/scratch.ts';
import { filesystemServer, toolsServer } from '../harness/wrapped-servers.ts';

/** The argument of every write that must not run. */
const FORBIDDEN = { text: 'forbidden' };

const tools = toolsServer();
const files = filesystemServer();
let fleet: Fleet;
let instance: Instance;
let neighbour: Instance;
let ada: Account;

beforeAll(async () => {
  fleet = await startFleet();
  instance = await fleet.addInstance({ mcpServers: { tools: tools.config, files: files.config } });
  ada = await instance.person('Ada', 'editor');
  neighbour = await fleet.addInstance({}, { owner: ada, start: false });
});

function expectRefused({ status, error }: Reply, expectedStatus: number, code: RefusalCode): void {
  expect({ status, code: error?.data?.code }).toEqual({ status: expectedStatus, code });
  expect(error?.message).toContain(`${refusals[code].remedy} Id: ${error?.data?.id}`);
  expect(tools.eventsOf(FORBIDDEN.text)).toEqual([]);
}

async function revoked(): Promise<Account> {
  const account = await fleet.token(ada);
  await fleet.store.tokens.revoke(account.tokenId);
  return account;
}

describe.each(ERAS)('on %s', (era) => {
  const append = (token: string | undefined, headers?: Record<string, string>) =>
    new RawClient(instance.url, token, era).call('append', FORBIDDEN, { headers });

  test.each<[string, number, RefusalCode, () => Promise<{ token?: string }>]>([
    ['no token', 401, 'token_missing', async () => ({})],
    ['a made-up token', 401, 'token_invalid', async () => ({ token: 'pst_made-up' })],
    ['an expired token', 401, 'token_expired', () => fleet.token(ada, { ttlMs: 0 })],
    ['a revoked token', 401, 'token_revoked', revoked],
    [
      "a member's token for another instance",
      403,
      'wrong_instance',
      () => fleet.token(ada, { instanceId: neighbour.id }),
    ],
    ['a non-member', 403, 'not_a_member', () => fleet.account('Mallory')],
    ['a platform owner who is no member', 403, 'not_a_member', () => fleet.account('Root', { role: 'owner' })],
  ])('%s is answered %i, %s', async (_, status, code, holder) => {
    const reply = await append((await holder()).token);

    expectRefused(reply, status, code);
    expect(reply.headers.has('www-authenticate')).toBe(status === 401);
  });

  test.each(['https://elsewhere.example', 'null'])('a page of the origin %s is refused', async (origin) => {
    expectRefused(await append(ada.token, { origin }), 403, 'foreign_origin');
  });

  test.each([
    { who: 'a viewer', role: 'viewer', sources: ['tools'], scope: 'write', code: 'role_too_low' },
    { who: 'a read token', role: 'editor', sources: undefined, scope: 'read', code: 'insufficient_scope' },
    {
      who: "another source's token",
      role: 'editor',
      sources: undefined,
      scope: 'write:files',
      code: 'insufficient_scope',
    },
    {
      who: 'an editor of another source',
      role: 'editor',
      sources: ['files'],
      scope: 'write',
      code: 'source_not_granted',
    },
  ] as const)(
    'a write by $who is not listed, is refused, and is journalled',
    async ({ role, sources, scope, code }) => {
      const { token, personId } = await instance.person('Vic', role, { scope, sources: sources && [...sources] });

      const listed = await new RawClient(instance.url, token, era).request('tools/list');
      const { result } = await append(token);

      expect(listed.result?.tools).not.toContainEqual(expect.objectContaining({ name: 'append' }));
      expect(result?.isError).toBe(true);
      expect(outcomeOf(result)).toMatchObject({ status: 'refused', code });
      expect(textOf(result)).toContain(refusals[code].remedy);
      expect(tools.eventsOf(FORBIDDEN.text)).toEqual([]);
      expect(instance.journal({ actorId: personId })).toMatchObject([
        { type: 'call.refused', operationId: outcomeOf(result)?.operationId, data: { tool: 'append', code } },
      ]);
    },
  );

  test('an actor named in arguments, _meta or headers counts for nothing', async () => {
    const { directorId, name, email } = instance.owner;
    const actor = { id: directorId, name, email, role: 'manager' };
    const forged = {
      _meta: { actor, 'postern/actor': actor },
      headers: { 'x-postern-actor': directorId, 'x-forwarded-user': email },
    };

    await new RawClient(instance.url, ada.token, era).call('append', { text: era, actor }, forged);

    expect(tools.eventsOf(era)).toEqual(['append']);
    const byAda = { actor: { name: 'Ada', role: 'editor' }, data: { tool: 'append' } };
    expect(instance.journal().slice(-2)).toMatchObject([byAda, byAda]);
  });
});

test('a session id is useless to another Director, at another instance, or when altered', async () => {
  const { token } = await fleet.token(ada);
  const { sessionId } = await new RawClient(instance.url, token).initialize();
  const append = (url: string, bearer: string, id = sessionId) =>
    new RawClient(url, bearer, '2025-11-25', id).call('append', FORBIDDEN);

  expectRefused(await append(instance.url, instance.owner.token), 404, 'session_unknown');
  expectRefused(await append(neighbour.url, token), 404, 'session_unknown');
  expectRefused(await append(instance.url, token, `f${sessionId?.slice(1)}`), 404, 'session_unknown');
});

test('an outsider gets the same answer for an instance that exists and one that does not', async () => {
  const answer = async (url: string, token?: string) => {
    const { status, headers, error } = await new RawClient(url, token).request('tools/list');
    const message = error?.message.replace(/ Id: .*/, '');
    return { status, headers: [...headers.keys()], code: error?.data?.code, message };
  };
  const missing = `${fleet.replica().url}/mcp/missing`;
  const [unbound, bound] = [await fleet.account('Mallory'), await fleet.token(ada, { instanceId: neighbour.id })];

  for (const token of [undefined, unbound.token, bound.token]) {
    expect(await answer(instance.url, token)).toEqual(await answer(missing, token));
  }
});

describe('a bad body', () => {
  const appending = (extra: string) =>
    `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"append","arguments":{"text":"forbidden","extra":${extra}}}}`;
  const { jsonDepth, requestBytes } = DEFAULT_LIMITS;

  test.each<[string, number, RefusalCode, string | Buffer]>([
    ['cut short', 400, 'malformed_request', appending('1').slice(0, -1)],
    ['empty', 400, 'malformed_request', ''],
    ['not UTF-8', 400, 'malformed_request', Buffer.from(appending('"\xff"'), 'latin1')],
    ['nested too deeply', 400, 'nested_too_deeply', appending('['.repeat(jsonDepth) + ']'.repeat(jsonDepth))],
    ['too large', 413, 'request_too_large', appending(`"${'x'.repeat(requestBytes)}"`)],
  ])('that is %s is answered %i, %s', async (_, status, code, body) => {
    expectRefused(await post(instance.url, ada.token, body), status, code);
  });

  test('that is not declared as JSON is answered 415', async () => {
    const reply = await post(instance.url, ada.token, appending('1'), { headers: { 'content-type': 'text/plain' } });

    expectRefused(reply, 415, 'wrong_media_type');
  });

  test.each(['null', '[]', '"tools/list"', '{"id":1,"method":"tools/list"}'])('%s is not JSON-RPC', async (body) => {
    expect(await post(instance.url, ada.token, body)).toMatchObject({ status: 400, error: { code: -32_600 } });
  });
});

test('an empty bucket is answered 429 with Retry-After, and holds up nobody else', async () => {
  const hasty = await instance.person('Hasty', 'editor');
  await fleet.store.directors.entitle(hasty.directorId, { callsPerSecond: 1 });
  const client = new RawClient(instance.url, hasty.token);
  const texts = Array.from({ length: 30 }, (_, index) => `hasty ${index}`);

  const replies = await Promise.all(texts.map((text) => client.call('append', { text })));

  const throttled = replies.filter(({ status }) => status !== 200);
  expect(throttled).not.toEqual([]);
  for (const reply of throttled) {
    expectRefused(reply, 429, 'rate_limited');
    expect(reply.headers.get('retry-after')).toBe('1');
  }
  expect(texts.map(tools.eventsOf)).toEqual(replies.map(({ status }) => (status === 200 ? ['append'] : [])));
  expect((await new RawClient(instance.url, ada.token).call('whoami')).status).toBe(200);
});

test('a used join link enrols nobody, and the agent that used it goes on', async () => {
  const dir = tempFolder();

  const { code, stderr } = await run(['agent', 'join', instance.joinUrl, '--dir', dir]);

  expect(code).toBe(1);
  expect(stderr).toMatch(/used.*postern gateway instance rejoin/);
  expect(existsSync(join(dir, DATA_FILES.enrolment))).toBe(false);
  expect(textOf((await new RawClient(instance.url, ada.token).call('echo', { text: 'here' })).result)).toBe('here');
});

test("a client's roots do not widen the filesystem server", async () => {
  const outside = tempFolder();
  writeFileSync(join(outside, 'private.txt'), 'Private');
  const { token } = await instance.person('Rooted', 'editor');
  const rooted = await connectV1(instance.url, token, { capabilities: { roots: { listChanged: true } } });
  rooted.client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(outside).href }] }));
  await rooted.callTool('files_list_allowed_directories');
  await rooted.client.sendRootsListChanged();

  const read = await rooted.callTool('files_read_text_file', { path: join(outside, 'private.txt') });
  const write = await rooted.callTool('files_write_file', { path: join(outside, 'new.txt'), content: 'New' });

  expect(textOf(read)).toContain('Access denied');
  expect(textOf(write)).toContain('Access denied');
  expect(existsSync(join(outside, 'new.txt'))).toBe(false);
  expect(textOf(await rooted.callTool('files_list_allowed_directories'))).toBe(`Allowed directories:\n${files.folder}`);
});
