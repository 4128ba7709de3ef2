/* How other clients spell a server, read into Postern's own form. Variables are still as written. */
import { z } from 'zod';
import type { ConfigText } from '../../contracts/config-text.ts';
import { isJsonObject, type JsonObject } from '../../contracts/json.ts';
import { nearMiss } from './near-miss.ts';
import { type McpServerConfig, RemoteServerConfig, StdioServerConfig, ToolPolicy } from './schema.ts';
import type { Path } from './strings.ts';

const URL_KEYS = ['url', 'serverUrl', 'httpUrl'];
const DENY_LISTS = ['disabledTools', 'disabled_tools', 'excludeTools', 'blockedTools'];
const ALLOW_LISTS = ['enabledTools', 'enabled_tools', 'includeTools', 'allowedTools', 'tools'];
export const TOOL_LISTS = [...DENY_LISTS, ...ALLOW_LISTS];

/** What a server may say beyond its settings. */
export const ServerExtras = z.object({
  envFile: z.string().optional(),
  enabled: z.boolean().optional(),
  isActive: z.boolean().optional(),
  type: z.string().optional(),
  transportType: z.string().optional(),
});

const SERVER_KEYS = [
  ...[StdioServerConfig, RemoteServerConfig, ServerExtras].flatMap(({ shape }) => Object.keys(shape)),
  ...URL_KEYS,
  ...TOOL_LISTS,
];

const ToolNames = z.array(z.string(), 'Give a list of tool names. Policies go in "tools" at the top of the file');

export interface WrittenServer {
  settings: McpServerConfig;
  envFile: string | undefined;
  /** Why Postern cannot run it, though the entry is well formed. */
  unsupported: string | undefined;
}

/** A number's digits as they stand in the file, since `3.10` and a 20-digit id do not survive being parsed. */
export type Digits = (path: Path) => string | undefined;

export function refuseNearMiss(text: ConfigText, path: Path, object: JsonObject, ours: readonly string[]): void {
  const slip = nearMiss(Object.keys(object), ours);
  if (slip) throw text.failure([...path, slip.key], `there is no such setting. Did you mean "${slip.meant}"?`);
}

export function readServer(text: ConfigText, path: Path, entry: JsonObject, digits: Digits): WrittenServer {
  refuseNearMiss(text, path, entry, SERVER_KEYS);
  const misplaced = Object.keys(ToolPolicy.shape).find((key) => key in entry);
  if (misplaced) throw text.failure([...path, misplaced], 'this belongs under "tools" at the top of the file.');

  const extras = text.check(ServerExtras, entry, path);
  const url = URL_KEYS.map((key) => entry[key]).find(Boolean);
  if (Boolean(url) === Boolean(entry.command)) {
    throw text.failure(path, `give either "command" or "url"${url ? ', not both' : ''}.`);
  }

  const asText = (value: unknown, at: Path): unknown => digits(at) ?? (typeof value === 'boolean' ? `${value}` : value);
  const texts = (key: string): unknown => {
    const value = entry[key] ?? undefined;
    if (Array.isArray(value)) return value.map((item: unknown, i) => asText(item, [...path, key, i]));
    if (!isJsonObject(value)) return value;
    const set = Object.entries(value).filter(([, item]) => item !== null);
    return Object.fromEntries(set.map(([name, item]) => [name, asText(item, [...path, key, name])]));
  };
  const lists = (keys: string[]): string[][] =>
    keys.filter((key) => key in entry).map((key) => text.check(ToolNames, entry[key], [...path, key]));
  const [allowed, ...alsoAllowed] = lists(ALLOW_LISTS).filter((names) => !names.includes('*'));

  const common = {
    ...entry,
    disabled: extras.enabled === false || extras.isActive === false || entry.disabled,
    disabledTools: lists(DENY_LISTS).flat(),
    enabledTools: allowed?.filter((name) => alsoAllowed.every((names) => names.includes(name))),
  };
  const { envFile } = extras;
  if (!url) {
    const written = { ...common, args: texts('args'), env: texts('env'), cwd: entry.cwd ?? undefined };
    return { settings: text.check(StdioServerConfig, written, path), envFile, unsupported: undefined };
  }
  const named = extras.type ?? extras.transportType ?? (typeof entry.transport === 'string' ? entry.transport : '');
  const type = /^sse$/i.test(named) ? 'sse' : /^(streamable[-_]?)?http$/i.test(named) ? 'http' : undefined;
  const known = type !== undefined || named === '' || named === 'remote';
  return {
    settings: text.check(RemoteServerConfig, { ...common, url, type, headers: texts('headers') }, path),
    envFile,
    unsupported: known ? undefined : 'Postern does not speak this transport. Set "type" to "http" or "sse".',
  };
}
