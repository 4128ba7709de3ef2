import { configuredSources, type Planned, type SourceDependencies } from '../sources/configured.ts';
import type { Source } from '../sources/source.ts';
import type { AgentConfig, McpServerConfig } from './schema.ts';

/**
 * The sources of a config, without the tools that a server's `disabledTools` or `enabledTools` leave out. Those lists
 * use the server's own names, so they apply before the catalogue renames anything, and no policy can undo them.
 */
export function plannedSources(config: AgentConfig, dependencies: SourceDependencies): Planned[] {
  const servers = new Map(Object.entries(config.mcpServers));
  return configuredSources(config, dependencies).map((plan) => {
    const server = servers.get(plan.name);
    return server ? { ...plan, create: () => withholding(plan.create(), server) } : plan;
  });
}

function withholding(source: Source, { disabledTools, enabledTools }: McpServerConfig): Source {
  const isOffered = (name: string): boolean =>
    !disabledTools.includes(name) && !disabledTools.includes('*') && (enabledTools?.includes(name) ?? true);
  const listings = source.listings.bind(source);
  source.listings = () =>
    listings().map((listing) => ({
      ...listing,
      tools: listing.tools.filter(({ definition }) => isOffered(definition.name)),
    }));
  return source;
}
