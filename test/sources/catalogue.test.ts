import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Named, Names } from '../../instance-agent/catalogue/names.ts';
import { admittingHandle } from '../../instance-agent/catalogue/output-schema.ts';
import { Policies } from '../../instance-agent/catalogue/policy.ts';

const awkwardName = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom('whoami', 'a.b', 'a_b', 'a b', '', 'x'.repeat(70), `${'x'.repeat(70)}y`),
);
const tools = fc
  .uniqueArray(fc.tuple(fc.constantFrom('one', 'two'), awkwardName), { selector: (pair) => pair.join('\n') })
  .map((pairs): Named[] => pairs.map(([source, original]) => ({ source, original, wanted: original })));

test('names are legal and distinct, and stay with their tools whatever comes later', () => {
  const property = fc.property(tools, tools, (first, later) => {
    const names = new Names({}, new Set(['whoami']));
    names.claim(first);
    const given = first.map((tool) => names.of(tool));
    const restarted = new Names(JSON.parse(JSON.stringify(names.claims)) as Names['claims'], new Set(['whoami']));
    restarted.claim([...later, ...first.toReversed()]);

    expect(given.filter((name) => !/^[A-Za-z0-9_-]{1,64}$/.test(name) || name === 'whoami')).toEqual([]);
    expect(new Set(given).size).toBe(first.length);
    expect(first.map((tool) => restarted.of(tool))).toEqual(given);
  });
  fc.assert(property, { seed: 4 });
});

test('of equally specific patterns the stricter wins, and a dot in a pattern is only a dot', () => {
  const policies = new Policies({
    'a*': { policy: 'allow', role: 'manager' },
    '*z': { policy: 'deny', role: 'viewer' },
    'a.z': { policy: 'allow' },
  });

  expect(policies.of('abz')).toEqual({ policy: 'deny', role: 'manager' });
  expect(policies.unmatched).toEqual(['a.z']);
});

test('what is set for a name can close a tool that lost that name to another, and never open it', () => {
  const opening = new Policies({ '*': { policy: 'deny' }, read: { policy: 'allow', role: 'viewer', readOnly: true } });
  const closing = { policy: 'deny', role: 'manager', readOnly: false } as const;

  expect(opening.ofDisplaced('read_1a2b', 'read')).toEqual({ policy: 'deny' });
  expect(new Policies({ read: closing }).ofDisplaced('read_1a2b', 'read')).toEqual(closing);
});

test('a widened output schema admits the handle and what the original did, with its references intact', () => {
  const original = {
    type: 'object',
    properties: { next: { $ref: '#' }, default: { $ref: '#/$defs/word' }, literal: { const: { $ref: '#/kept' } } },
    additionalProperties: false,
    $defs: { word: { type: 'string' } },
  };
  const valid = new Ajv2020().compile(admittingHandle(original) ?? false);
  const handle = { status: 'running', operationId: 'op_1' };

  expect(
    [handle, { next: { default: 'a' }, literal: { $ref: '#/kept' } }, { default: 1 }, { next: handle }].map((value) =>
      valid(value),
    ),
  ).toEqual([true, true, false, false]);
  expect(admittingHandle({ type: 'object', properties: { a: { $ref: '#/nowhere' } } })).toBeUndefined();
});
