import { z } from 'zod';
import { AdminAccess } from '../../contracts/admin-lane.ts';
import { LimitOverrides } from '../../contracts/config-text.ts';
import { LOCAL_ROLES } from '../../contracts/roles.ts';

const Writes = z.enum(['turns', 'serial', 'parallel']);

const anySourceSettings = {
  disabled: z.boolean().default(false),
  /** Goes before each tool's name. The default is the source's name and an underscore. */
  prefix: z.string().optional(),
  /** Whether its tools are listed, or found with `tool_search`. The default is to list up to 100. */
  expose: z.enum(['all', 'search']).optional(),
};

const sourceSettings = {
  ...anySourceSettings,
  isolation: z.enum(['person', 'shared']).default('person'),
  writes: Writes.default('turns'),
  /** The folders or URIs with which `roots/list` is answered, or `client` to pass the question to the caller. */
  roots: z.union([z.literal('client'), z.array(z.string())]).optional(),
  idleSeconds: z.number().min(0).default(1800),
  /** Tools to leave out, by the server's own names. */
  disabledTools: z.array(z.string()).default([]),
  /** If given, every other tool is left out. */
  enabledTools: z.array(z.string()).optional(),
};

export const StdioServerConfig = z.object({
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.string()).default({}),
  cwd: z.string().optional(),
  ...sourceSettings,
});
export type StdioServerConfig = z.infer<typeof StdioServerConfig>;

export const RemoteServerConfig = z.object({
  url: z.string().min(1),
  headers: z.record(z.string(), z.string()).default({}),
  /** Streamable HTTP or the older HTTP+SSE. Absent when the config does not say. */
  type: z.enum(['http', 'sse']).optional(),
  ...sourceSettings,
  /** A server that is reached over HTTP expects many clients. */
  writes: Writes.default('parallel'),
});
export type RemoteServerConfig = z.infer<typeof RemoteServerConfig>;

export const McpServerConfig = z.union([StdioServerConfig, RemoteServerConfig]);
export type McpServerConfig = z.infer<typeof McpServerConfig>;

export const OpenApiConfig = z.strictObject({
  /** A file or a URL. */
  spec: z.string().min(1),
  manifest: z.string().min(1),
  /** Never taken from the document, which could otherwise send the credentials elsewhere. */
  baseUrl: z.string().min(1),
  headers: z.record(z.string(), z.string()).default({}),
  /** For an API that takes its key in the query. */
  query: z.record(z.string(), z.string()).default({}),
  /** Tell the API who is acting, in a header that the instance signs. */
  assertion: z.boolean().default(false),
  /** How long a request may take. By default there is no limit. */
  timeoutSeconds: z.number().positive().optional(),
  envFile: z.string().optional(),
  ...anySourceSettings,
});
export type OpenApiConfig = z.infer<typeof OpenApiConfig>;

export const ToolPolicy = z.strictObject({
  policy: z.enum(['allow', 'ask', 'deny']).optional(),
  role: z.enum(LOCAL_ROLES).optional(),
  readOnly: z.boolean().optional(),
});
export type ToolPolicy = z.infer<typeof ToolPolicy>;

export const AgentConfig = z.object({
  mcpServers: z.record(z.string(), McpServerConfig).default({}),
  openapi: z.record(z.string(), OpenApiConfig).default({}),
  /** Each module's file, by the name of its source. */
  modules: z.record(z.string(), z.string()).default({}),
  /** By a pattern of published names, in which `*` stands for any text. */
  tools: z.record(z.string(), ToolPolicy).default({}),
  /** Told when a call waits for approval, and when a long one has ended. */
  webhook: z
    .strictObject({
      url: z.string().min(1),
      headers: z.record(z.string(), z.string()).default({}),
      secret: z.string().min(1).optional(),
    })
    .optional(),
  records: z.boolean().optional(),
  /** A call that runs longer is cancelled. By default there is no limit. */
  timeoutSeconds: z.number().positive().optional(),
  handoffSeconds: z.number().min(0).max(3600).default(20),
  audit: z.enum(['writes', 'all']).default('writes'),
  /** Whether the gateway's admins may diagnose the instance: always, under a manager's grant, or never. */
  adminAccess: AdminAccess.default('diagnose'),
  limits: LimitOverrides.default({}),
});
export type AgentConfig = z.infer<typeof AgentConfig>;
