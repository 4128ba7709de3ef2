import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { CallToolResult } from '@modelcontextprotocol/client';
import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { connectV1, type TestClient } from '../harness/clients.ts';
import { type Instance, startFleet } from '../harness/fleet.ts';
import { handleOf, statusOf } from '../harness/operations.ts';
import { run, tempFolder } from '../harness/postern.ts';
import { post } from '../harness/rpc.ts';

const RESULT_BYTES = 50_000;
const PATIENCE = { timeout: 30_000 };
const gates = tempFolder();
const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));
const textOf = ({ content: [first] }: CallToolResult): string => (first?.type === 'text' ? first.text : '');
let instance: Instance;
let client: TestClient;

const keys = (): unknown[] => instance.journal({ type: 'record' }).map(({ data }) => data.key);
const appears = (name: string) => expect.poll(() => existsSync(join(gates, name)), PATIENCE).toBe(true);

/** A call's result, whether or not it was handed off on the way. */
async function call(name: string, args?: Record<string, unknown>, caller = client): Promise<CallToolResult> {
  const result = await caller.callTool(name, args);
  if (!textOf(result).startsWith('{"status":"running"')) return result;
  const standing = await statusOf(caller, handleOf(result), 30);
  return standing.result ?? { content: [{ type: 'text', text: standing.reason ?? '' }], isError: true };
}

beforeAll(async () => {
  writeFileSync(join(gates, 'unparsable.mjs'), 'export default (');
  writeFileSync(join(gates, 'misdeclared.mjs'), 'export default ({ query }) => ({ a: query({ description: "A" }) })');
  const modules = {
    unparsable: join(gates, 'unparsable.mjs'),
    misdeclared: join(gates, 'misdeclared.mjs'),
    kit: pathOf('../fixtures/kit-module.mjs'),
    digest: pathOf('../../examples/digest/digest.mjs'),
  };
  const config = { modules, handoffSeconds: 1, limits: { resultBytes: RESULT_BYTES } };
  instance = await (await startFleet()).addInstance(config, { env: { GATES: gates } });
  client = await connectV1(instance.url, instance.owner.token);
  await client.listTools();
});

describe('loading', () => {
  test('a module that cannot be loaded is reported, and the others are served', async () => {
    expect(instance.agent.process.stderr()).toMatch(/The module \\"unparsable\\" could not be loaded/);
    expect(instance.agent.process.stderr()).toMatch(/Give a function.*a\.run.*misdeclared/);
    expect(await client.listTools()).toContainEqual(
      expect.objectContaining({ name: 'kit_echo', annotations: { readOnlyHint: true } }),
    );
  });

  test('console.log goes to stderr, and an error outside any call to the log', () => {
    expect(instance.agent.process.stdout()).toMatch(/^\{"event":"ready".*\}\n$/);
    expect(instance.agent.process.stderr()).toMatch(/^loading$/m);
    expect(instance.agent.process.stderr()).toMatch(/idle timer.*threw outside any call/);
  });
});

describe('results', () => {
  test('a string is text, an object is structured, and blocks pass through', async () => {
    expect((await call('kit_echo', { value: 'hi' })).content).toEqual([{ type: 'text', text: 'hi' }]);
    expect((await call('kit_echo', { value: { a: 1 } })).structuredContent).toEqual({ a: 1 });
    expect(textOf(await call('kit_echo', { value: [1] }))).toBe('[1]');
    expect((await call('kit_image')).content).toEqual([{ type: 'image', data: 'AAAA', mimeType: 'image/png' }]);
  });

  test('a result must match the output schema', async () => {
    expect((await call('kit_counted', { count: 1 })).structuredContent).toEqual({ count: 1 });
    expect(textOf(await call('kit_counted', { count: 'one' }))).toMatch(/result is not valid.*count/s);
  });

  test.each([
    ['9007199254740993', /invalid_arguments.*value\.ids\.1: This tool would round 9007199254740993/],
    ['9007199254740992', /"ids":\[1,9007199254740992\]/],
  ])('the integer %s is passed on whole or refused', async (digits, answer) => {
    const params = `{"name":"kit_echo","arguments":{"value":{"ids":[1,${digits}]}}}`;
    const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`;

    expect(JSON.stringify((await post(instance.url, instance.owner.token, body)).result)).toMatch(answer);
  });

  test('invalid arguments are refused', async () => {
    expect(textOf(await call('kit_store', { keys: 1 }))).toMatch(/invalid_arguments.*keys/);
  });

  test.each([
    ['throw', 'thrown'],
    ['rejection', 'dropped'],
    ['timer', 'ticked'],
  ])('a %s fails its call only, with the stack kept for the owner', async (name, message) => {
    const result = await call('kit_fail', { name });

    expect(result.isError).toBe(true);
    expect(textOf(result)).toMatch(new RegExp(`^${message}\\nId: \\S+$`));
    await expect.poll(instance.agent.process.stderr).toMatch(new RegExp(`${message}\\\\n +at .*kit-module`));
    expect(textOf(await call('kit_echo', { value: 'alive' }))).toBe('alive');
  });
});

describe('a mutation', () => {
  test('commits all of its actions or, if one is refused, none', async () => {
    await call('kit_store', { keys: ['a', 'b'] });
    const refused = await call('kit_store', { keys: ['c', 'a'] });

    expect(refused._meta).toMatchObject({ 'postern/outcome': { status: 'refused' } });
    expect(keys()).toEqual(['a', 'b']);
  });

  test('changes nothing when its result is over the limit', async () => {
    const result = await call('kit_store', { keys: ['large'], resultLength: RESULT_BYTES });

    expect(textOf(result)).toContain(`${RESULT_BYTES} bytes (resultBytes)`);
    expect(keys()).not.toContain('large');
  });
});

describe('an operation', () => {
  test('fails before either of two overlapping steps runs, even if it catches the error', async () => {
    expect(textOf(await call('kit_overlap'))).toMatch(/"put kit\/other" began while step "put kit\/one" was running/);
    expect(keys()).not.toContain('one');
  });

  test.concurrent.each([
    { name: 'repeatable-step-cut-short', repeatable: true, heeds: true, more: true, status: 'cancelled' },
    { name: 'other-step-cut-short', repeatable: false, heeds: true, more: true, status: 'interrupted' },
    { name: 'step-ends-and-more-is-left', repeatable: false, heeds: false, more: true, status: 'cancelled' },
    { name: 'last-step-ends', repeatable: false, heeds: false, more: false, status: 'succeeded' },
  ])('cancelled, with $name, ends as $status and keeps its receipt', async ({ status, ...args }) => {
    const operationId = handleOf(await client.callTool('kit_cancellable', args));
    await appears(`${args.name}.reached`);
    const cancelling = client.callTool('op_cancel', { operationId });
    await appears(`${args.name}.aborted`);
    const early = await statusOf(client, operationId, args.heeds ? 30 : 0);
    writeFileSync(join(gates, args.name), '');
    await cancelling;

    expect(early.status).toBe(args.heeds ? status : 'running');
    expect((await statusOf(client, operationId, 30)).status).toBe(status);
    expect(keys()).not.toContain(args.name);
    expect(instance.journal({ type: 'usage' }).filter((entry) => entry.operationId === operationId)).toHaveLength(1);
  });
});

describe('usage', () => {
  const names = ['Ada', 'Bo', 'Cy', 'Di', 'Ed'];

  test('50 interleaved operations of different people never swap attribution', async () => {
    const clients = new Map<string, TestClient>();
    for (const name of names)
      clients.set(name, await connectV1(instance.url, (await instance.person(name, 'editor')).token));
    const plans = fc.sample(fc.array(fc.nat(20), { minLength: 3, maxLength: 3 }), { seed: 50, numRuns: 50 });

    // All are held at one gate until every one of them has begun.
    const begun = await Promise.all(
      plans.map(async (pauses, index) => {
        const [name = '', domain] = [names[index % names.length], `domain-${index}`];
        const caller = clients.get(name) ?? client;
        return { name, domain, caller, id: handleOf(await caller.callTool('kit_spend', { name, domain, pauses })) };
      }),
    );
    writeFileSync(join(gates, 'spend'), '');
    const ended = await Promise.all(begun.map(({ caller, id }) => statusOf(caller, id, 30)));

    expect(ended.map(({ result }) => result && textOf(result))).toEqual(begun.map(({ name }) => name));
    const entries = instance.journal();
    for (const { name, domain, id } of begun) {
      const own = entries.filter(({ operationId }) => operationId === id);
      const receipts = own.filter(({ type }) => type === 'usage.recorded');
      expect(new Set(own.map(({ actor }) => actor?.name))).toEqual(new Set([name]));
      expect(receipts.map(({ data }) => [data.model, data.domain])).toEqual(
        Array.from({ length: 4 }, () => [name, domain]),
      );
      expect(own.filter(({ type }) => type.startsWith('record.')).map(({ data }) => data.value)).toEqual([
        { name },
        { name },
        { name },
      ]);
    }
  });

  test('postern usage totals receipts by day, person and provider, within a period', async () => {
    const day = instance.journal({ type: 'usage' }).at(-1)?.at.slice(0, 10);
    const [byDefault, byPerson, past, table] = await Promise.all([
      instance.cli('usage'),
      instance.cli('usage', '--by', 'person', '--since', '1h'),
      instance.cli('usage', '--until', '2020-01-01'),
      run(['usage', '--by', 'person', '--dir', instance.dir]),
    ]);

    expect(byDefault.json.at(-1)).toMatchObject({ day, person: expect.any(String), provider: 'acme' });
    expect(byPerson.json.slice(0, 5)).toMatchObject(
      names.map((person) => ({ person, receipts: 40, inputTokens: 400, outputTokens: 40, cost: 4, currency: 'USD' })),
    );
    expect(past).toMatchObject({ code: 0, stdout: '' });
    expect(table.stdout).toMatch(/^Ada +40 +400 +40 +4\.00 USD$/m);
  });
});

test('the digest example summarises its notes, charges for them, and lets only a manager approve', async () => {
  const editor = await connectV1(instance.url, (await instance.person('Flo', 'editor')).token);
  const approval = { key: 'roof.txt', revision: 1 };

  expect((await call('digest_refresh', {}, editor)).structuredContent).toEqual({ notes: 2 });
  expect(textOf(await call('digest_approve', approval, editor))).toContain('role_too_low');
  expect(textOf(await call('digest_approve', approval))).toBe('Approved roof.txt.');
  expect((await call('digest_approve', approval)).isError).toBe(true);
  expect((await call('digest_find', { words: 'roof' })).structuredContent).toMatchObject({
    digests: [{ revision: 2, value: { summary: 'The roof was inspected on Monday.', approvedBy: 'Owner' } }],
  });
  expect((await instance.cli('usage', '--by', 'domain,person')).json).toContainEqual(
    expect.objectContaining({ domain: 'digests', person: 'Flo', receipts: 2 }),
  );
});
