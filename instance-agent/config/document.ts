/* A config file's structure: where its servers stand, and whether each key is one that may be there. */
import { visit } from 'jsonc-parser';
import { z } from 'zod';
import { ConfigText } from '../../contracts/config-text.ts';
import { AnyObject } from '../../contracts/any-object.ts';
import { isJsonObject } from '../../contracts/json.ts';
import { sourceName } from '../../contracts/source-name.ts';
import { type Digits, readServer, refuseNearMiss, TOOL_LISTS, type WrittenServer } from './dialects.ts';
import { FENCE } from './personal.ts';
import { AgentConfig, type OpenApiConfig } from './schema.ts';
import { mapStrings, type Path } from './strings.ts';

/** Claude's and Cursor's place for servers, that of VS Code's mcp.json, and those of its settings.json. */
const SERVER_SECTIONS = [['mcpServers'], ['servers'], ['mcp', 'servers'], ['mcp.servers']];
const INPUT_SECTIONS = [['inputs'], ['mcp', 'inputs'], ['mcp.inputs']];
const SERVERS_OFF = [['disabledMcpServers'], ['disabledMcpjsonServers'], ['mcp', 'excluded']];

const OUR_KEYS = Object.keys(AgentConfig.shape);

/** Other clients' restrictions that Postern cannot apply. To pass over one would open what its author had closed. */
const UNHONOURED = [
  ...TOOL_LISTS.filter((key) => key !== 'tools').map((key) => [key]),
  ...['allowed', ...OUR_KEYS].map((key) => ['mcp', key]),
];

const Inputs = z.array(z.object({ id: z.string(), default: z.string().optional() }));

export interface Placed<Value> {
  /** The source's name, which a scope or a list of sources can hold. */
  name: string;
  path: Path;
  written: Value;
}

export interface ConfigDocument {
  text: ConfigText;
  /** Everything but the sources. */
  settings: AgentConfig;
  servers: Placed<WrittenServer>[];
  apis: Placed<OpenApiConfig>[];
  modules: Placed<string>[];
  /** The values that VS Code's `inputs` offer by default. */
  inputDefaults: Map<string, string | undefined>;
}

/** Throws a `Failure` with line and cause if the file is malformed. */
export function readDocument(file: string, bytes: Uint8Array): ConfigDocument {
  const text = new ConfigText(file, bytes);
  const root = text.check(AnyObject);
  const at = (path: Path) => path.reduce<unknown>((value, key) => (isJsonObject(value) ? value[key] : undefined), root);
  mapStrings(root, (value, path) => {
    if (value.includes(FENCE)) throw text.failure(path, 'a value cannot hold the character U+0000. Remove it.');
    return value;
  });

  refuseNearMiss(text, [], root, [...OUR_KEYS, 'servers', 'inputs']);
  const unhonoured = UNHONOURED.find((path) => at(path) !== undefined) ?? deniedByClaudeCode(at);
  if (unhonoured) {
    throw text.failure(
      unhonoured,
      'Postern cannot apply this here. Remove it, and use "tools" at the top of the file.',
    );
  }
  const settings = text.check(AgentConfig, { ...root, mcpServers: {} });

  const digits = digitsIn(bytes);
  const off = SERVERS_OFF.flatMap((path) => text.check(z.array(z.string()), at(path) ?? [], path));
  const servers = SERVER_SECTIONS.flatMap((section) =>
    Object.entries(text.check(AnyObject, at(section) ?? {}, section))
      .filter(([key, entry]) => !isComment(key, entry))
      .map(([key, entry]) => {
        const path = [...section, key];
        const written = readServer(text, path, text.check(AnyObject, entry, path), digits);
        written.settings.disabled ||= off.includes(key);
        return { name: sourceName(key), path, written };
      }),
  );
  const placed = <Value>(section: string, sources: Record<string, Value>): Placed<Value>[] =>
    Object.entries(sources).map(([key, written]) => ({ name: sourceName(key), path: [section, key], written }));
  const [apis, modules] = [placed('openapi', settings.openapi), placed('modules', settings.modules)];
  refuseClashes(text, [...servers, ...apis, ...modules], settings.records === true);

  const inputs = INPUT_SECTIONS.flatMap((path) => text.check(Inputs, at(path) ?? [], path));
  return {
    text,
    settings,
    servers,
    apis,
    modules,
    inputDefaults: new Map(inputs.map((input) => [input.id, input.default])),
  };
}

/** People who are held to strict JSON write their comments as keys. */
function isComment(key: string, entry: unknown): boolean {
  return typeof entry === 'string' && /^(\/\/|#|[_$]?comment)/.test(key);
}

function deniedByClaudeCode(at: (path: Path) => unknown): Path | undefined {
  const path = ['permissions', 'deny'];
  const rules = at(path);
  return Array.isArray(rules) && rules.some((rule) => String(rule).startsWith('mcp__')) ? path : undefined;
}

/** Two sources under one name would share their grants and scopes. */
function refuseClashes(text: ConfigText, sources: Placed<unknown>[], withRecord: boolean): void {
  const holders = new Map(withRecord ? [['records', 'the record']] : []);
  for (const { name, path } of sources) {
    if (name === '') throw text.failure(path, 'a source needs a name. Give it one.');
    const holder = holders.get(name);
    if (holder) throw text.failure(path, `the source name "${name}" is taken by ${holder}. Choose another.`);
    holders.set(name, path.join('.'));
  }
}

function digitsIn(bytes: Uint8Array): Digits {
  const source = new TextDecoder().decode(bytes);
  const digits = new Map<string, string>();
  visit(source, {
    onLiteralValue(value, offset, length, _line, _column, path) {
      if (typeof value === 'number') digits.set(JSON.stringify(path()), source.slice(offset, offset + length));
    },
  });
  return (path) => digits.get(JSON.stringify(path));
}
