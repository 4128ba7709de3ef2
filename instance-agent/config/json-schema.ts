import { z } from 'zod';
import { ServerExtras } from './dialects.ts';
import { AgentConfig, RemoteServerConfig, StdioServerConfig } from './schema.ts';

/** The JSON Schema of a config file, for editors. Other clients' keys are allowed, as they are when it is loaded. */
export function configJsonSchema(): object {
  const scalar = z.union([z.string(), z.number(), z.boolean()]);
  const scalars = z.record(z.string(), scalar.nullable()).optional();
  const { envFile, type } = ServerExtras.shape;
  const server = z.union([
    StdioServerConfig.extend({ args: z.array(scalar).optional(), env: scalars, envFile }),
    RemoteServerConfig.extend({ headers: scalars, envFile, type }),
  ]);
  const servers = z.record(z.string(), server).optional().meta({ id: 'servers' });
  const file = AgentConfig.extend({ mcpServers: servers, servers }).meta({ title: 'Postern agent config' });
  return { ...z.toJSONSchema(file, { io: 'input', target: 'draft-7' }), allowTrailingCommas: true };
}
