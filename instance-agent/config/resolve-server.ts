/* From a server as it is written to one that can be started: its variables filled and its paths absolute. */
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parse as parseEnvFile } from 'dotenv';
import { describeError, Failure } from '../../contracts/failure.ts';
import { FENCE, fillPlaceholders, isPersonal } from './personal.ts';
import type { McpServerConfig, OpenApiConfig, RemoteServerConfig, StdioServerConfig } from './schema.ts';
import { mapStrings } from './strings.ts';
import { expand, type Surroundings } from './variables.ts';

/** The absolute path that `written` means, where it is the same for everyone. */
export function resolvePath(written: string, surroundings: Surroundings): string {
  const path = resolve(surroundings.workspace, expand(written, surroundings));
  if (isPersonal(path)) throw new Failure('this path is the same for everyone. Remove its personal variable.');
  return path;
}

export function readEnvFile(file: string): Record<string, string> {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
    if (text.includes(FENCE)) throw new Error('it is not text');
    return parseEnvFile(text);
  } catch (error) {
    throw new Failure(`its envFile cannot be read (${describeError(error)}). Save ${file} as UTF-8 text.`);
  }
}

/** `fileEnv` is what its `envFile` holds. Throws a `Failure` if the server cannot be started as things stand. */
export function resolveServer(
  written: McpServerConfig,
  fileEnv: Record<string, string>,
  surroundings: Surroundings,
): McpServerConfig {
  const { workspace } = surroundings;
  const within = { ...surroundings, env: { ...surroundings.env, ...fileEnv } };
  const server = mapStrings<McpServerConfig>('url' in written ? written : splitCommand(written, workspace), (text) =>
    expand(text, within),
  );
  if (Array.isArray(server.roots)) {
    server.roots = server.roots.map((root) => (root.startsWith('file://') ? root : resolve(workspace, root)));
  }
  if ('url' in server) {
    checkRemote(server);
    return server;
  }
  if (server.command === '') throw new Failure('its command comes to nothing. Give its variable a value.');
  return { ...server, env: { ...fileEnv, ...server.env }, cwd: resolve(workspace, server.cwd ?? '.') };
}

export function resolveApi(
  written: OpenApiConfig,
  fileEnv: Record<string, string>,
  surroundings: Surroundings,
): OpenApiConfig {
  const within = { ...surroundings, env: { ...surroundings.env, ...fileEnv } };
  const api = mapStrings<OpenApiConfig>(written, (text) => expand(text, within));
  checkRemote({ url: api.baseUrl, headers: api.headers });
  if (/[?#]|\/\/[^/]*@/.test(api.baseUrl))
    throw new Failure('its baseUrl has a query or a password. Put those in "query" or "headers".');
  const spec = /^https?:/i.test(api.spec) && !isPersonal(api.spec) ? api.spec : resolvePath(written.spec, within);
  return { ...api, spec, manifest: resolvePath(written.manifest, within) };
}

export function resolveWebhook<Webhook extends Pick<RemoteServerConfig, 'url' | 'headers'>>(
  written: Webhook,
  surroundings: Surroundings,
): Webhook {
  const webhook = mapStrings(written, (text) => expand(text, surroundings));
  if (isPersonal(webhook)) throw new Failure('it is the same for everyone. Remove its personal variable.');
  checkRemote(webhook);
  return webhook;
}

/** Cursor takes a whole command line as `command`. One with quotes is left alone, since no shell will read it. */
function splitCommand(server: StdioServerConfig, workspace: string): StdioServerConfig {
  const isLine = /^[\w.-]+ [^'"]+$/.test(server.command);
  if (!isLine || existsSync(resolve(workspace, server.cwd ?? '.', server.command))) return server;
  const [command = '', ...args] = server.command.trim().split(/ +/);
  return { ...server, command, args: [...args, ...server.args] };
}

/** An HTTP client would refuse these too, but would quote the value, which may be a secret. */
function checkRemote({ url, headers }: Pick<RemoteServerConfig, 'url' | 'headers'>): void {
  const sample = (text: string): string => fillPlaceholders(text, () => '0');
  if (!url.startsWith(FENCE) && !/^https?:$/.test(URL.parse(sample(url))?.protocol ?? '')) {
    throw new Failure('its url is not an HTTP address. Write it as http://… or https://….');
  }
  const [name] = Object.entries(headers).find(([, value]) => /[^\t -~]/.test(sample(value))) ?? [];
  if (name !== undefined)
    throw new Failure(`the header ${name} has characters that a header cannot hold. Remove them.`);
}
