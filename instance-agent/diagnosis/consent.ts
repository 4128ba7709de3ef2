import type { Consent } from '../../contracts/admin-lane.ts';
import type { JournalReader } from '../../journal/reader.ts';
import type { AgentConfig } from '../config/schema.ts';

/** The newest entry of this type is the grant in force. Its `until` is null for a revocation. */
export const CONSENT_ENTRY = 'admin.consent';

export function consentOf(reader: JournalReader, { adminAccess }: Pick<AgentConfig, 'adminAccess'>): Consent {
  const until = reader.page({ type: CONSENT_ENTRY }, { limit: 1 })[0]?.data.until;
  return { adminAccess, grantedUntil: typeof until === 'string' ? Date.parse(until) : null };
}
