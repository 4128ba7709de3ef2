import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseDocument } from '../../instance-agent/sources/openapi/document.ts';
import { generateManifest, parseManifest } from '../../instance-agent/sources/openapi/manifest.ts';
import { run } from '../harness/postern.ts';
import { tempFolder } from '../harness/scratch.ts';

const YAML = `\uFEFFopenapi: 3.1.0
webhooks: { ping: {} }
paths:
  /a:
    get: { operationId: same }
    delete: { operationId: same, callbacks: { done: {} } }
  /b/{id}:
    put:
      requestBody: { content: { application/json: { schema: { $ref: 'parts.yaml#/Thing' } } } }
  /events:
    get: { responses: { 200: { content: { text/event-stream: {} } } } }
`;

test('generate accounts for everything, keeps edits, and check lists what has drifted', async () => {
  const folder = tempFolder();
  const [spec, parts, out] = ['api.yaml', 'parts.yaml', 'manifest.json'].map((name) => join(folder, name)) as [
    string,
    string,
    string,
  ];
  const read = () => parseManifest(out, readFileSync(out));
  const check = () => run(['openapi', 'check', spec, '--manifest', out, '--json']);
  writeFileSync(spec, YAML);
  writeFileSync(parts, 'Thing: { type: string }');

  expect((await run(['openapi', 'generate', spec, '--out', out, '--json'])).json).toMatchObject([{ operations: 4 }]);
  expect(read()).toMatchObject({
    operations: [
      { operation: 'DELETE /a', tool: 'same', access: 'write', scope: 'write', role: 'editor' },
      { operation: 'GET /a', tool: 'same_2', access: 'read' },
      { tool: 'put_b_id' },
      { exclude: expect.stringContaining('Streaming') },
    ],
    omitted: [{ what: 'callback done of DELETE /a' }, { what: 'webhook ping' }],
  });
  expect((await check()).code).toBe(0);

  writeFileSync(out, readFileSync(out, 'utf8').replace('"put_b_id"', '"replace", "pinned": true'));
  writeFileSync(parts, 'Thing: { type: integer }');
  writeFileSync(spec, YAML.replace('/events', '/feed'));
  const drifted = await check();
  expect([drifted.code, drifted.json]).toEqual([
    1,
    [{ added: ['GET /feed'], removed: ['GET /events'], changed: ['PUT /b/{id}'] }],
  ]);

  await run(['openapi', 'generate', spec, '--out', out]);
  expect(read().operations[2]).toMatchObject({ tool: 'replace', pinned: true });
  expect((await check()).code).toBe(0);
});

const generated = async (text: string) =>
  generateManifest(await parseDocument('https://api.example/spec', Buffer.from(text)));

test('the same document gives the same manifest, whatever its order or notation', async () => {
  const yaml = await generated(
    'swagger: "2.0"\npaths:\n  /b: { get: {} }\n  /a: { get: { parameters: [{ name: x, in: query }] } }',
  );

  expect(
    await generated(
      '{"paths": {"/a": {"get": {"parameters": [{"in": "query", "name": "x"}]}}, "/b": {"get": {}}}, "swagger": "2.0"}',
    ),
  ).toEqual(yaml);
});

test('only an operation on another server is excluded, not one that repeats the usual server', async () => {
  const { operations } = await generated(`openapi: 3.0.0
servers: [{ url: //api.example }]
paths:
  /a: { get: { servers: [{ url: 'https://api.example/' }] } }
  /b: { get: { servers: [{ url: 'https://uploads.example' }] } }`);

  expect(operations.map(({ exclude }) => exclude)).toEqual([undefined, expect.stringContaining('uploads.example')]);
});

test.each([
  ['{"openapi": "3.0.0",\n"paths": {]}', 'line 2'],
  ['openapi: 3.0.0\npaths:\n  /a: [\n', 'line 4'],
  ['<html></html>', 'no "openapi: 3.x"'],
  ['openapi: 3.0.0\npaths: { /a: { get: { parameters: [{ in: query }] } } }', '#/paths/~1a/get/parameters/0'],
  [
    'openapi: 3.0.0\npaths: { /a: { get: { parameters: [{ $ref: "#/nowhere" }] } } }',
    '#/paths/~1a/get/parameters/0: "#/nowhere" points at nothing',
  ],
  [
    'openapi: 3.0.0\nloop: { $ref: "#/loop" }\npaths: { /a: { get: { parameters: [{ name: a, in: query, schema: { $ref: "#/loop" } }] } } }',
    'leads back to itself',
  ],
  ['openapi: 3.0.0\npaths: { /a: { $ref: "https://api.example/other" } }', 'Bundle it'],
])('a broken document is refused with its place: %j', async (text, place) => {
  await expect(generated(text)).rejects.toThrow(place);
});

test('a mistyped key in a manifest does not expose what it meant to exclude', () => {
  const line =
    '{ "operation": "GET /a", "tool": "a", "access": "read", "scope": "read", "role": "viewer", "digest": "", "exclud": "no" }';

  expect(() => parseManifest('m.json', Buffer.from(`{"format": 1, "operations": [\n${line}]}`))).toThrow(
    /line 2.*exclud/,
  );
});
