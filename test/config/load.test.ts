import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../instance-agent/config/load.ts';
import { tempFolder } from '../harness/scratch.ts';

const workspace = tempFolder();
const SECRET = 'hunter2';

function load(content: string | object, { at = 'postern.json', env = {}, inputs = new Map<string, string>() } = {}) {
  const bytes = Buffer.from(typeof content === 'string' ? content : JSON.stringify(content, null, 2));
  const given = { env, dataDir: '/data', input: (name: string) => inputs.get(name) };
  return loadConfig({ file: join(workspace, at), explicit: true }, bytes, given);
}

const one = (server: object) => ({ mcpServers: { s: server } });
const serverOf = (server: object, options?: Parameters<typeof load>[1]) =>
  load(one(server), options).config.mcpServers.s;

function write(path: string, content: string | Buffer): void {
  mkdirSync(dirname(join(workspace, path)), { recursive: true });
  writeFileSync(join(workspace, path), content);
}

describe("another client's file works unchanged", () => {
  test('Claude Desktop, with a byte-order mark, CRLF, comments and trailing commas', () => {
    const text = `\uFEFF{\r\n"globalShortcut": "", // mine\r\n"mcpServers": {"a": {"command": "npx", "args": ["-y",],},},}`;

    expect(load(text)).toMatchObject({
      config: { mcpServers: { a: { command: 'npx', args: ['-y'], cwd: workspace } } },
      problems: [],
    });
  });

  test('Claude Code, with its transports and its list of disabled servers', () => {
    const mcpServers = { a: { type: 'stdio', command: 'a' }, b: { type: 'sse', url: 'http://127.0.0.1/sse' } };

    expect(load({ hooks: {}, mcpServers, disabledMcpServers: ['a'] }).config.mcpServers).toMatchObject({
      a: { disabled: true },
      b: { disabled: false, type: 'sse', url: 'http://127.0.0.1/sse' },
    });
  });

  test('Cursor, with a whole command line, and paths that start at the workspace', () => {
    const server = serverOf({ command: 'npx -y  thing', cwd: 'sub', roots: ['notes'] }, { at: '.cursor/mcp.json' });

    expect(server).toMatchObject({
      command: 'npx',
      args: ['-y', 'thing'],
      cwd: join(workspace, 'sub'),
      roots: [join(workspace, 'notes')],
    });
  });

  const vsCode = {
    inputs: [
      { id: 'api-key', type: 'promptString', password: true },
      { id: 'region', type: 'pickString', default: 'eu' },
    ],
    servers: { a: { command: 'a', args: ['${workspaceFolder}', '${input:api-key}', '${input:region}'], dev: {} } },
  };
  test.each([
    ['mcp.json', vsCode],
    ['settings.json', { 'editor.tabSize': 2, mcp: vsCode }],
  ])("VS Code's %s", (name, content) => {
    const { config } = load(content, { at: `.vscode/${name}`, inputs: new Map([['api-key', SECRET]]) });

    expect(config.mcpServers.a).toMatchObject({ args: [workspace, SECRET, 'eu'], cwd: workspace });
  });

  test.each([
    [
      { serverUrl: 'http://127.0.0.1/', type: 'streamableHttp' },
      { url: 'http://127.0.0.1/', type: 'http' },
    ],
    [{ command: 'a', enabled: false }, { disabled: true }],
    [
      { command: 'a', excludeTools: ['x'], includeTools: ['y'] },
      { disabledTools: ['x'], enabledTools: ['y'] },
    ],
    [{ command: 'a', tools: ['*'], timeout: 60, note: '', autoApprove: [] }, { enabledTools: undefined }],
  ])('%j', (written, meant) => {
    expect(serverOf(written)).toMatchObject(meant);
  });

  test('numbers keep the digits that were written', () => {
    const text = `{"servers": {"s": {"command": "a", "args": [3.10, true], "env": {"ID": 12345678901234567890, "NO": null}}}}`;

    expect(load(text).config.mcpServers.s).toEqual(
      expect.objectContaining({ args: ['3.10', 'true'], env: { ID: '12345678901234567890' } }),
    );
  });

  test('a name with spaces or commas becomes one that a scope can hold', () => {
    expect(Object.keys(load({ servers: { 'My Files, too': { command: 'a' } } }).config.mcpServers)).toEqual([
      'My_Files_too',
    ]);
  });
});

describe('variables', () => {
  test.each([
    ['${A} ${env:A}', 'a a'],
    ['${UNSET:-x} ${EMPTY:-y} ${UNSET:-${A}/z} [${EMPTY}]', 'x y a/z []'],
    ['${userHome}${/}${dataDir}', `${homedir()}//data`],
    ['~/notes', `${homedir()}/notes`],
    ['~ada a~/ $A ${1} $${A}', '~ada a~/ $A ${1} ${A}'],
    ['${NESTED}', '${A} ${credential.x} $&'],
  ])('%s', (written, meant) => {
    const env = { A: 'a', EMPTY: '', NESTED: '${A} ${credential.x} $&' };

    expect(serverOf({ command: 'a', args: [written] }, { env })).toMatchObject({ args: [meant] });
  });

  test("an envFile feeds the child and the source's variables, and env has the last word", () => {
    write('.env', '\uFEFFexport A="from file" # why\r\nB=b\r\nC=${A}\r\n');

    expect(serverOf({ command: 'a', args: ['${A}'], env: { B: 'own' }, envFile: '.env' })).toMatchObject({
      args: ['from file'],
      env: { A: 'from file', B: 'own', C: '${A}' },
    });
  });
});

test.each([
  [{ command: 'a', env: { K: '${UNSET}' } }, 'the variable UNSET is not set'],
  [{ command: '${input:key}' }, 'Store it with "postern credential set key"'],
  [{ command: 'a', args: ['${credentials.key}'] }, 'no such variable'],
  [{ command: 'a', envFile: 'absent.env' }, 'its envFile cannot be read'],
  [{ url: '${KEY}' }, 'not an HTTP address'],
  [{ url: 'http://127.0.0.1/', headers: { Key: '${KEY}\n' } }, 'the header Key has characters'],
  [{ url: 'ws://127.0.0.1/', type: 'ws' }, 'does not speak this transport'],
])('%j is left out by itself, with the cause', (bad, cause) => {
  const { config, problems } = load({ mcpServers: { bad, good: { command: 'a' } } }, { env: { KEY: SECRET } });

  expect(Object.keys(config.mcpServers)).toEqual(['good']);
  expect(problems).toMatchObject([{ source: 'bad' }]);
  expect(problems[0]?.message).toMatch(/line 3: mcpServers\.bad: /);
  expect(problems[0]?.message).toContain(cause);
  expect(problems[0]?.message).not.toContain(SECRET);
});

test.each([
  [{ tool: {} }, 'line 2: tool: there is no such setting. Did you mean "tools"?'],
  [{ MCPservers: {} }, 'Did you mean "mcpServers"?'],
  [{ tools: { a: { polcy: 'deny' } } }, 'line 4: tools.a.polcy'],
  [{ tools: { a: { policy: 'denied' } } }, 'line 4: tools.a.policy'],
  [{ excludeTools: ['a'] }, 'excludeTools: Postern cannot apply this here'],
  [{ permissions: { deny: ['mcp__s__a'] } }, 'permissions.deny: Postern cannot apply this here'],
  [one({ command: 'a', disable: true }), 'line 5: mcpServers.s.disable: there is no such setting'],
  [one({ command: 'a', disabledTool: ['a'] }), 'Did you mean "disabledTools"?'],
  [one({ command: 'a', role: 'manager' }), 'this belongs under "tools"'],
  [one({ command: 'a', tools: { a: { policy: 'deny' } } }), 'Policies go in "tools" at the top'],
  [one({ args: [] }), 'give either "command" or "url"'],
  [one({ command: 'a', args: ['${person.id}'], isolation: 'shared' }), 'a shared server is the same for everyone'],
  [{ ...one({ command: 'a' }), modules: { s: 'a.mjs' } }, 'the source name "s" is taken by mcpServers.s'],
  [{ records: true, modules: { records: 'a.mjs' } }, 'taken by the record'],
  [{ modules: { 'a b': 'a.mjs', a_b: 'b.mjs' } }, 'the source name "a_b" is taken'],
])('%j is refused', (content, message) => {
  expect(() => load(content)).toThrow(message);
});

test.each([`{"servers": {"s": {"command": "a", "env": {"K": ${SECRET}}}}}`, one({ command: 'a', env: SECRET })])(
  'the error for %j holds no secret',
  (content) => {
    expect(() => load(content)).toThrow(new RegExp(`^(?!.*${SECRET}).*line \\d`));
  },
);

test('a named file without servers says so', () => {
  expect(load({ projects: { '/a': one({ command: 'a' }) } }).problems[0]?.message).toContain('holds no servers');
});
