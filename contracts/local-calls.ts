/* What travels over the local socket. Only the agent's own OS user can open it, so what it says of the caller is believed. */
import { z } from 'zod';
import { AgentRequest } from './calls.ts';
import { LOCAL_ROLES } from './roles.ts';

/** The identity of a stdio connection, fixed when it starts. */
export const Pinned = z.object({ accountId: z.string(), roleCap: z.enum(LOCAL_ROLES) });
export type Pinned = z.infer<typeof Pinned>;

export const LOCAL_SCOPES = ['manage', 'read', 'write'] as const;

export const LocalCall = z.union([
  z.object({ request: AgentRequest, pinned: Pinned, client: z.string() }),
  z.object({ command: z.string(), params: z.unknown() }),
]);
export type LocalCall = z.infer<typeof LocalCall>;
