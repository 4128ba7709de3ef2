import type { LocalRole } from './roles.ts';

/** Who acted, as they were at that moment. */
export interface Actor {
  id: string;
  name: string;
  role: LocalRole;
}

/** How a request reached the instance. `agent` is the agent's own doing, such as recovery after a crash. */
export interface Via {
  kind: 'remote' | 'stdio' | 'console' | 'cli' | 'admin' | 'agent';
  /** The name that the client gave for itself. */
  client?: string;
}

/** What a writer hands to the journal. `data` is plain JSON. */
export interface EntryDraft<Data = Record<string, unknown>> {
  type: string;
  /** Null when no person acted. */
  actor: Actor | null;
  via: Via;
  operationId?: string;
  data: Data;
}

/** One line of the journal. `seq` counts from 1 without gaps, and `at` is an ISO 8601 time in UTC. */
export interface Entry<Data = Record<string, unknown>> extends EntryDraft<Data> {
  seq: number;
  at: string;
}
