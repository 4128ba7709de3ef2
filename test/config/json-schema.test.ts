import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { configJsonSchema } from '../../instance-agent/config/json-schema.ts';

test('the published JSON Schema is current (vitest --update writes it anew)', async () => {
  await expect(`${JSON.stringify(configJsonSchema(), null, 2)}\n`).toMatchFileSnapshot(
    '../../docs/postern.schema.json',
  );
});

test("it admits other clients' keys, and no slip in a policy", () => {
  const admits = new Ajv({ strict: false }).compile(configJsonSchema());

  expect(admits({ inputs: [], servers: { a: { type: 'stdio', command: 'a', env: { PORT: 1 } } } })).toBe(true);
  expect(admits({ tools: { a: { polcy: 'deny' } } })).toBe(false);
});
