import { describe, expect, test } from 'vitest';
import { parseExact } from '../../contracts/exact-json.ts';
import type { JsonObject } from '../../contracts/json.ts';
import type { ApiRequest } from '../../instance-agent/sources/openapi/request.ts';
import { bodyOf, toolOf } from './documents.ts';

const VALUES = ['blue', ['blue', 'black'], { R: 1, G: 2 }];
const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const refused = (text: string) => ({ code: 'invalid_arguments', message: expect.stringContaining(text) });

describe('styles', () => {
  test.each([
    ['simple', false, ['blue', 'blue,black', 'R,1,G,2']],
    ['simple', true, ['blue', 'blue,black', 'R=1,G=2']],
    ['label', false, ['.blue', '.blue,black', '.R,1,G,2']],
    ['label', true, ['.blue', '.blue.black', '.R=1.G=2']],
    ['matrix', false, [';c=blue', ';c=blue,black', ';c=R,1,G,2']],
    ['matrix', true, [';c=blue', ';c=blue;c=black', ';R=1;G=2']],
  ])('%s in a path, explode %s', async (style, explode, expected) => {
    const tool = toolOf({ parameters: [{ name: 'c', in: 'path', style, explode }] }, { path: '/{c}' });

    expect(await Promise.all(VALUES.map((c) => tool.request({ path: { c } })))).toMatchObject(
      expected.map((text) => ({ path: `/${text}` })),
    );
  });

  test.each([
    ['form', true, ['c=blue', 'c=blue&c=black', 'R=1&G=2']],
    ['form', false, ['c=blue', 'c=blue,black', 'c=R,1,G,2']],
    ['spaceDelimited', false, ['c=blue', 'c=blue%20black', 'c=R%201%20G%202']],
    ['pipeDelimited', false, ['c=blue', 'c=blue%7Cblack', 'c=R%7C1%7CG%7C2']],
    ['deepObject', true, ['c=blue', 'c%5B%5D=blue&c%5B%5D=black', 'c%5BR%5D=1&c%5BG%5D=2']],
  ])('%s in a query, explode %s', async (style, explode, expected) => {
    const tool = toolOf({ parameters: [{ name: 'c', in: 'query', style, explode }] });

    expect(await Promise.all(VALUES.map((c) => tool.request({ query: { c } })))).toMatchObject(
      expected.map((query) => ({ query })),
    );
  });

  test.each(Object.entries({ csv: 'c=a,b', ssv: 'c=a%20b', tsv: 'c=a%09b', pipes: 'c=a%7Cb', multi: 'c=a&c=b' }))(
    "Swagger's %s",
    async (collectionFormat, text) => {
      const parameters = ['query', 'formData'].map((location) => ({
        name: 'c',
        in: location,
        type: 'array',
        collectionFormat,
      }));

      expect(
        await toolOf({ parameters }, { swagger: '2.0' }).request({ query: { c: ['a', 'b'] }, body: { c: ['a', 'b'] } }),
      ).toMatchObject({ query: text, body: text });
    },
  );

  test('headers, cookies, reserved characters and JSON content', async () => {
    const tool = toolOf({
      parameters: [
        { name: 'If-Match', in: 'header' },
        { name: 'theme', in: 'cookie' },
        { name: 'raw', in: 'query', allowReserved: true },
        { name: 'filter', in: 'query', content: { 'application/json': { schema: {} } } },
      ],
    });

    expect(
      await tool.request({
        headers: { 'If-Match': '"v1"', Cookie: { theme: 'a; session=x' } },
        query: { raw: 'a/b&key=1', filter: { a: 1 } },
      }),
    ).toMatchObject({
      headers: { 'if-match': '"v1"', cookie: 'theme=a%3B%20session%3Dx' },
      query: 'raw=a/b%26key=1&filter=%7B%22a%22%3A1%7D',
    });
  });
});

describe('arguments stay in their place', () => {
  const parameters = [
    { name: 'all', in: 'query' },
    { name: 'X-Note', in: 'header' },
    ...['Host', 'Authorization', 'X_Token'].map((name) => ({ name, in: 'header' })),
  ];
  const tool = toolOf({ parameters }, { path: '/files/{name}' });

  test.each(['..', '.', '', '../admin', 'a/../../b', '..\\b', '%2e%2e/admin', '..;x'])(
    'a path of %j is refused',
    async (name) => {
      expect(await tool.request({ path: { name } })).toMatchObject(refused('path.name'));
    },
  );

  test('anything else is one escaped segment', async () => {
    expect(await tool.request({ path: { name: '//evil.example/a?b#c' } })).toMatchObject({
      path: '/files/%2F%2Fevil.example%2Fa%3Fb%23c',
    });
  });

  test.each([{ _method: 'DELETE' }, { a: { '.method': 'DELETE' } }])(
    'a form cannot name a method: %j',
    async (body) => {
      const form = toolOf(bodyOf({}, 'application/x-www-form-urlencoded'));

      expect(await form.request({ body })).toMatchObject(refused('_method'));
    },
  );

  test('no argument reaches a credential or breaks a header', async () => {
    const path = { name: 'a' };

    expect(await tool.request({ path, query: { all: { KEY: 'mine', _method: 'DELETE', ok: 1 } } })).toMatchObject({
      query: 'ok=1',
    });
    for (const name of ['Host', 'Authorization', 'X_Token'])
      expect(await tool.request({ path, headers: { [name]: 'x' } })).toMatchObject(refused('known: X-Note'));
    expect(await tool.request({ path, headers: { 'X-Note': 'a\r\nHost: b' } })).toMatchObject(refused('printable'));
  });
});

describe('schemas', () => {
  const schemas = {
    Id: { type: 'integer', format: 'int64', minimum: 0, exclusiveMinimum: true },
    Stored: { type: 'object', properties: { id: { ...ref('Id'), readOnly: true } } },
    Named: { type: 'object', required: ['id', 'name'], properties: { name: { type: 'string', pattern: '\\p{Bad' } } },
    Node: {
      allOf: [
        ref('Stored'),
        ref('Named'),
        {
          properties: {
            owner: ref('Id'),
            kind: { type: 'string', enum: ['a'], nullable: true },
            children: { type: 'array', items: ref('Node') },
          },
        },
      ],
    },
  };
  const tool = toolOf(
    { parameters: [{ name: 'id', in: 'query', schema: ref('Id') }], ...bodyOf(ref('Node')) },
    { components: { schemas } },
  );

  test('recursion, composition, null and read-only fields', async () => {
    const body = { name: 'a', kind: null, children: [{ name: 'b' }] };

    expect(await tool.request({ body })).toMatchObject({ body: JSON.stringify(body) });
    expect(await tool.request({ query: { id: 0 }, body: { kind: 'z', children: [{}] }, extra: 1 })).toMatchObject(
      refused(
        'extra is not known (known: query, body); query.id must be > 0; body.name is missing; body.kind must be one of ["a",null]; body.children.0.name is missing',
      ),
    );
  });

  test.each(['9007199254740993', '"9007199254740993"'])('the 64-bit integer %s is not rounded', async (id) => {
    const args = parseExact(
      `{"query":{"id":${id}},"body":{"name":"9007199254740993","children":[{"name":"","owner":${id}}]}}`,
    ) as JsonObject;

    expect(await tool.request(args)).toMatchObject({
      query: 'id=9007199254740993',
      body: '{"name":"9007199254740993","children":[{"name":"","owner":9007199254740993}]}',
    });
  });

  test('a schema that would double at each of 40 levels stays small', () => {
    const levels = Array.from(
      { length: 40 },
      (_, n) => [`L${n}`, { properties: { a: ref(`L${n + 1}`), b: ref(`L${n + 1}`) } }] as const,
    );

    const { schema } = toolOf(bodyOf(ref('L0')), {
      components: { schemas: { ...Object.fromEntries(levels), L40: {} } },
    });

    expect(JSON.stringify(schema).length).toBeLessThan(4000);
  });
});

describe('documents as they are really written', () => {
  test('a parent that is one of its children, each of which extends it', async () => {
    const child = (name: string) => ({ allOf: [ref('Pet'), { required: [name] }] });
    const Pet = { required: ['name'], oneOf: [ref('Cat'), ref('Dog')] };
    const components = { schemas: { Pet, Cat: child('purrs'), Dog: child('barks') } };

    for (const root of ['Pet', 'Dog']) {
      const tool = toolOf(bodyOf(ref(root)), { components });
      expect(await tool.request({ body: { name: 'a', barks: true } })).toHaveProperty('body');
      expect(await tool.request({ body: { barks: true } })).toMatchObject(refused('body.name is missing'));
    }
  });

  test('a pattern that backtracks without end holds the agent up once, and briefly', async () => {
    const tool = toolOf(bodyOf({ type: 'string', pattern: '^(a+)+$' }));
    const body = `${'a'.repeat(60)}!`;

    expect(await tool.request({ body: 'b' })).toMatchObject(refused('pattern'));
    expect(await tool.request({ body })).toMatchObject(refused('too long'));
    expect(await tool.request({ body })).toHaveProperty('body');
  });

  test.each([{ enum: [1, 2] }, { pattern: '/^[0-9]$/' }])('%j, which no string meets, is dropped', async (rule) => {
    expect(await toolOf(bodyOf({ type: 'string', ...rule })).request({ body: '1' })).toMatchObject({ body: '"1"' });
  });

  test('an object is not sent as a JSON Patch', async () => {
    const content = { 'application/json-patch+json': {}, 'application/merge-patch+json': {} };

    expect(await toolOf({ requestBody: { content } }).request({ body: {} })).toMatchObject({
      headers: { 'content-type': 'application/merge-patch+json' },
    });
  });

  test('a query in the path is filled in', async () => {
    expect(await toolOf({}, { path: '/find?q={q}' }).request({ path: { q: 'a&b' } })).toMatchObject({
      path: '/find',
      query: 'q=a%26b',
    });
  });
});

describe('bodies', () => {
  const bytes = Buffer.from([0, 255, 1]);

  test('multipart carries files, fields and JSON', async () => {
    const schema = {
      properties: { files: { type: 'array', items: ref('File') }, tags: { type: 'array' }, meta: { type: 'object' } },
    };
    const tool = toolOf(bodyOf(schema, 'multipart/form-data'), {
      components: { schemas: { File: { type: 'string', format: 'binary' } } },
    });
    const files = [bytes.toString('base64'), { filename: 'a"b.txt', text: 'é', contentType: 'text/plain' }];

    const { body, headers } = (await tool.request({
      body: { files, tags: ['x', 'y z'], meta: { a: 1 } },
    })) as ApiRequest;

    const form = await new Response(body, { headers }).formData();
    const [first, second] = form.getAll('files') as [File, File];
    expect([Buffer.from(await first.arrayBuffer()), second.name, second.type, await second.text()]).toEqual([
      bytes,
      'a"b.txt',
      'text/plain',
      'é',
    ]);
    expect([form.getAll('tags'), form.get('meta')]).toEqual([['x', 'y z'], '{"a":1}']);
  });

  test('binary, text and form bodies', async () => {
    const binary = toolOf(bodyOf({ format: 'binary' }, 'application/octet-stream'));

    expect(await binary.request({ body: bytes.toString('base64') })).toMatchObject({ body: bytes });
    expect(await binary.request({ body: 'plain words!' })).toMatchObject(refused('not Base64'));
    expect(await toolOf(bodyOf({}, 'text/csv')).request({ body: 'a,b' })).toMatchObject({
      body: 'a,b',
      headers: { 'content-type': 'text/csv' },
    });
    expect(
      await toolOf(bodyOf({}, 'application/x-www-form-urlencoded')).request({ body: { a: 'x&y', b: [1, 2] } }),
    ).toMatchObject({ body: 'a=x%26y&b=1&b=2' });
  });
});
