import { readFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { describeError, Failure } from '../../contracts/failure.ts';
import { type ConfigDocument, type Placed, readDocument } from './document.ts';
import { isPersonal } from './personal.ts';
import { readEnvFile, resolveApi, resolvePath, resolveServer, resolveWebhook } from './resolve-server.ts';
import { type AgentConfig, type McpServerConfig, StdioServerConfig } from './schema.ts';
import type { Surroundings } from './variables.ts';

/** The source name of the command given to `postern dev`. */
const WRAPPED = 'dev';

/** The note that tells `postern tools` which config a stopped agent ran with. */
export const ORIGIN_NOTE = 'config origin';

/** Where an agent's config comes from. */
export interface ConfigOrigin {
  /** An absolute path. */
  file: string;
  /** Whether someone named the file. The default one need not exist. */
  explicit: boolean;
  /** A command from the command line. A shell has read it already, so nothing in it is expanded. */
  wrapped?: Pick<StdioServerConfig, 'command' | 'args' | 'cwd'> | undefined;
}

export interface Problem {
  /** The source that is left out because of it. */
  source?: string;
  message: string;
}

export interface Loaded {
  config: AgentConfig;
  problems: Problem[];
  envFiles: string[];
}

export function readConfig({ file, explicit }: ConfigOrigin): Uint8Array {
  try {
    return readFileSync(file);
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    if (!missing) throw new Failure(`${file} cannot be read (${describeError(error)}). Check the path and its mode.`);
    if (explicit) throw new Failure(`There is no config file at ${file}. Check the path given to --config.`);
    return new Uint8Array();
  }
}

/**
 * Turns a config file's bytes into the config to run. A malformed file throws a `Failure`. A source that cannot be
 * started as things stand, such as for want of a variable, is left out and reported among the problems.
 */
export function loadConfig(origin: ConfigOrigin, bytes: Uint8Array, given: Omit<Surroundings, 'workspace'>): Loaded {
  const document = readDocument(origin.file, bytes);
  const { text, settings, inputDefaults } = document;
  const input = (name: string): string | undefined => given.input(name) ?? inputDefaults.get(name);
  const surroundings = { ...given, input, workspace: workspaceOf(origin.file) };
  const problems = noticesOf(origin, document);
  const envFiles: string[] = [];

  const resolveEach = <Written, Value>(sources: Placed<Written>[], resolve: (written: Written) => Value) =>
    sources.flatMap(({ name, path, written }) => {
      try {
        return [{ name, path, value: resolve(written) }];
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        problems.push({ source: name || undefined, message: text.failure(path, error.message).message });
        return [];
      }
    });

  const variablesIn = (envFile: string | undefined): Record<string, string> => {
    if (!envFile) return {};
    const file = resolvePath(envFile, surroundings);
    envFiles.push(file);
    return readEnvFile(file);
  };
  const servers = resolveEach(document.servers, ({ settings: server, envFile, unsupported }): McpServerConfig => {
    if (server.disabled) return server;
    if (unsupported) throw new Failure(unsupported);
    return resolveServer(server, variablesIn(envFile), surroundings);
  });
  const apis = resolveEach(document.apis, (api) =>
    api.disabled ? api : resolveApi(api, variablesIn(api.envFile), surroundings),
  );
  const modules = resolveEach(document.modules, (file) => resolvePath(file, surroundings));

  const hooks = settings.webhook ? [{ name: '', path: ['webhook'], written: settings.webhook }] : [];
  const [webhook] = resolveEach(hooks, (written) => resolveWebhook(written, surroundings));

  const misfit = servers.find(({ value }) => value.isolation === 'shared' && isPersonal(value));
  if (misfit) {
    const cause = 'a shared server is the same for everyone, so it cannot use ${credential.NAME} or ${person.id}.';
    throw text.failure([...misfit.path, 'isolation'], `${cause} Remove "isolation", or use \${input:NAME}.`);
  }

  const sharedRoots = servers.find(({ value }) => value.isolation === 'shared' && value.roots === 'client');
  if (sharedRoots) {
    throw text.failure(
      [...sharedRoots.path, 'roots'],
      "a shared server would apply one person's roots to another's calls. List its folders instead.",
    );
  }

  const config = {
    ...settings,
    mcpServers: byName(servers),
    openapi: byName(apis),
    modules: byName(modules),
    webhook: webhook?.value,
  };
  if (origin.wrapped) config.mcpServers[WRAPPED] = StdioServerConfig.parse({ ...origin.wrapped, prefix: '' });
  // A source that is left out still counts as configured, so the record's tools do not appear in its place.
  if (problems.some(({ source }) => source !== undefined)) config.records ??= false;
  return { config, problems, envFiles };
}

function byName<Value>(sources: { name: string; value: Value }[]): Record<string, Value> {
  return Object.fromEntries(sources.map(({ name, value }) => [name, value]));
}

function workspaceOf(file: string): string {
  const folder = dirname(file);
  return ['.vscode', '.cursor'].includes(basename(folder)) ? dirname(folder) : folder;
}

function noticesOf(
  { file, explicit, wrapped }: ConfigOrigin,
  { servers, apis, modules, settings }: ConfigDocument,
): Problem[] {
  if (!explicit || wrapped || settings.records || servers.length + apis.length + modules.length > 0) return [];
  return [{ message: `${file} holds no servers. Put them under "mcpServers" or "servers" at the top of the file.` }];
}
