import { beforeAll, describe, expect, test } from 'vitest';
import { type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { ERAS, RawClient, type Revision, textOf } from '../harness/rpc.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const [INVALID_REQUEST, METHOD_NOT_FOUND] = [-32_600, -32_601];
const [HEADER_MISMATCH, UNSUPPORTED_REVISION] = [-32_020, -32_022];

const tools = toolsServer();
let fleet: Fleet;
let instance: Instance;

const speaking = (revision: Revision) => new RawClient(instance.url, instance.owner.token, revision);
const calling = (id: number, name: string, args: object) => ({
  jsonrpc: '2.0',
  id,
  method: 'tools/call',
  params: { name, arguments: args },
});

beforeAll(async () => {
  fleet = await startFleet();
  instance = await fleet.addInstance({ mcpServers: { tools: tools.config } });
});

test.each(ERAS)("on %s, /mcp reaches the caller's own instance, and a trailing slash does no harm", async (era) => {
  for (const url of [`${fleet.replica().url}/mcp`, `${instance.url}/`]) {
    const { result } = await speaking(era).at(url).call('whoami');

    expect(result?.structuredContent).toMatchObject({ instance: instance.name });
  }
});

test.each(ERAS)('on %s, progress comes under its token on an unbuffered stream, before the result', async (era) => {
  const { headers, messages } = await speaking(era).call(
    'slow_read',
    { ms: 100 },
    { _meta: { progressToken: 'mine' } },
  );

  expect(headers.get('x-accel-buffering')).toBe('no');
  expect(messages[0]).toMatchObject({ method: 'notifications/progress', params: { progressToken: 'mine' } });
  expect(messages.at(-1)).toHaveProperty('result');
});

describe('a batch', () => {
  test('on 2025-03-26 gets one reply for each request, and none for a notification', async () => {
    const client = await speaking('2025-03-26').initialize();

    const { messages } = await client.post([
      calling(1, 'append', { text: 'batched' }),
      { jsonrpc: '2.0', method: 'notifications/initialized' },
      calling(2, 'echo', { text: 'second' }),
      { jsonrpc: '2.0', id: 3, method: 'no/such' },
    ]);

    const answers = messages.map(({ id, result, error }) => [id, textOf(result) ?? error?.code]);
    expect(answers).toHaveLength(3);
    expect(Object.fromEntries(answers)).toEqual({ 1: 'batched', 2: 'second', 3: METHOD_NOT_FOUND });
    expect(tools.eventsOf('batched')).toEqual(['append']);
  });

  test.each([
    { revision: '2025-06-18', length: 2 },
    { revision: '2025-11-25', length: 2 },
    { revision: '2025-03-26', length: 21 },
  ] as const)('of $length on $revision is refused whole', async ({ revision, length }) => {
    const client = await speaking(revision).initialize();

    const reply = await client.post(Array.from({ length }, (_, id) => calling(id, 'append', { text: 'refused' })));

    expect(reply).toMatchObject({ status: 400, error: { code: INVALID_REQUEST } });
    expect(tools.eventsOf('refused')).toEqual([]);
  });
});

describe('on 2026-07-28', () => {
  test.each([
    { header: 'mcp-name', value: 'echo' },
    { header: 'mcp-name', value: undefined },
    { header: 'mcp-method', value: 'tools/list' },
    { header: 'mcp-method', value: undefined },
    { header: 'mcp-protocol-version', value: '2025-11-25' },
    { header: 'mcp-protocol-version', value: undefined },
  ])('a call whose $header header is $value is refused', async ({ header, value }) => {
    const reply = await speaking('2026-07-28').call('append', { text: 'misrouted' }, { headers: { [header]: value } });

    expect(reply).toMatchObject({ status: 400, error: { code: HEADER_MISMATCH } });
    expect(tools.eventsOf('misrouted')).toEqual([]);
  });

  test('an argument that its tool mirrors into a header must agree with it', async () => {
    const route = (region: string, header?: string) =>
      speaking('2026-07-28').call('routed', { region }, { headers: { 'mcp-param-region': header } });

    expect(textOf((await route('north', 'north')).result)).toBe('north');
    expect(textOf((await route('Åland', `=?base64?${Buffer.from('Åland').toString('base64')}?=`)).result)).toBe(
      'Åland',
    );
    expect(await route('north', 'south')).toMatchObject({ status: 400, error: { code: HEADER_MISMATCH } });
    expect(await route('north')).toMatchObject({ status: 400, error: { code: HEADER_MISMATCH } });
  });

  test('a later revision is answered with the supported one', async () => {
    const params = { _meta: { 'io.modelcontextprotocol/protocolVersion': '2099-01-01' } };
    const headers = { 'mcp-protocol-version': '2099-01-01' };

    const { status, error } = await speaking('2026-07-28').request('tools/list', params, { headers });

    expect(status).toBe(400);
    expect(error).toMatchObject({ code: UNSUPPORTED_REVISION, data: { supported: ['2026-07-28'] } });
  });

  test('an unknown method is answered 404', async () => {
    const reply = await speaking('2026-07-28').request('no/such');

    expect(reply).toMatchObject({ status: 404, error: { code: METHOD_NOT_FOUND } });
  });

  test('a list is private, and no session is made', async () => {
    const { result, headers } = await speaking('2026-07-28').request('tools/list');

    expect(result).toMatchObject({ cacheScope: 'private' });
    expect(headers.has('mcp-session-id')).toBe(false);
  });
});
