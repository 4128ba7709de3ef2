import { z } from 'zod';
import { LimitOverrides } from '../../contracts/config-text.ts';

export const McpServerConfig = z.object({
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.string()).default({}),
  cwd: z.string().optional(),
  disabled: z.boolean().default(false),
  /** Goes before each tool's name. The default is the source's name and an underscore. */
  prefix: z.string().optional(),
  isolation: z.enum(['person', 'shared']).default('person'),
  writes: z.enum(['turns', 'serial', 'parallel']).default('turns'),
  /** The folders or URIs with which `roots/list` is answered, or `client` to pass the question to the caller. */
  roots: z.union([z.literal('client'), z.array(z.string())]).optional(),
  idleSeconds: z.number().min(0).default(1800),
});
export type McpServerConfig = z.infer<typeof McpServerConfig>;

export const AgentConfig = z.object({
  mcpServers: z.record(z.string(), McpServerConfig).default({}),
  /** Each module's file, by the name of its source. */
  modules: z.record(z.string(), z.string()).default({}),
  records: z.boolean().optional(),
  /** A call that runs longer is cancelled. By default there is no limit. */
  timeoutSeconds: z.number().positive().optional(),
  handoffSeconds: z.number().min(0).max(3600).default(20),
  audit: z.enum(['writes', 'all']).default('writes'),
  limits: LimitOverrides.default({}),
});
export type AgentConfig = z.infer<typeof AgentConfig>;
