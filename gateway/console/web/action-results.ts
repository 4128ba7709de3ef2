/* What the control actions that the console uses answer. */
import type { PlatformRole } from '../../../contracts/roles.ts';
import type { describeDirector } from '../../control/account.ts';
import type { Diagnosis } from '../../fleet/diagnose.ts';
import type { describeInstance } from '../../fleet/presence.ts';
import type { AuditEntry } from '../../store/audit.ts';

export type Director = ReturnType<typeof describeDirector>;
export type FleetInstance = ReturnType<typeof describeInstance> & { ownerRole: PlatformRole };

/** A bearer token, or with `client` the grant of a client that signed in. */
export interface Grant {
  id: string;
  client?: string;
  instance: string | null;
  scopes: string[];
  createdAt: string;
  lastUsedAt: string | null;
  expiresAt: string | null;
  current: boolean;
}

export interface ActionResults {
  account_show: Director;
  account_clients: { clients: Grant[] };
  account_tokens: { tokens: Grant[] };
  account_revoke: object;
  account_join_link: { joinUrl: string };
  fleet_list: { instances: FleetInstance[]; nextCursor?: string };
  fleet_diagnose: Diagnosis;
  platform_directors: { directors: Director[]; nextCursor?: string };
  platform_add_director: Director;
  platform_invite: { inviteUrl: string };
  platform_set_role: Director;
  platform_entitle: Director;
  platform_disable: Director;
  platform_enable: Director;
  platform_sign_out: Director;
  platform_audit: { entries: (Omit<AuditEntry, 'at'> & { at: string })[]; nextCursor?: string };
}
