import type { AgentConfig } from '../config/schema.ts';
import { RecordSource } from '../record/record-source.ts';
import type { Cursors } from './builtin/cursors.ts';
import { McpSource } from './mcp/mcp-source.ts';
import type { ServersDependencies } from './mcp/servers.ts';
import { ModuleSource } from './modules/module-source.ts';
import { type OpenApiDependencies, OpenApiSource } from './openapi/openapi-source.ts';
import type { Source } from './source.ts';

export interface SourceDependencies extends ServersDependencies, OpenApiDependencies {
  cursors: Cursors;
}

/** A source that the config asks for. It is made anew only when its `settings` change. */
export interface Planned {
  name: string;
  settings: unknown;
  create(): Source;
}

/** The sources of a config, in the order in which they choose their tools' names. */
export function configuredSources(config: AgentConfig, dependencies: SourceDependencies): Planned[] {
  const servers = Object.entries(config.mcpServers)
    .filter(([, server]) => !server.disabled)
    .map(([name, settings]) => ({ name, settings, create: () => new McpSource(name, settings, dependencies) }));
  const apis = Object.entries(config.openapi)
    .filter(([, api]) => !api.disabled)
    .map(([name, settings]) => ({ name, settings, create: () => new OpenApiSource(name, settings, dependencies) }));
  const modules = Object.entries(config.modules).map(([name, file]) => ({
    name,
    settings: file,
    create: () => new ModuleSource(name, file, dependencies),
  }));
  const records = { name: 'records', settings: true, create: () => new RecordSource(dependencies) };
  return [...(wantsRecords(config) ? [records] : []), ...servers, ...apis, ...modules];
}

/** The record's tools are on by default only where there would otherwise be nothing to call. */
export function wantsRecords({ records, mcpServers, openapi, modules }: AgentConfig): boolean {
  return records ?? Object.keys({ ...mcpServers, ...openapi, ...modules }).length === 0;
}
