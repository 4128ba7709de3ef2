import type { Logger } from 'pino';
import { type Admin, checkConsent, DiagnoseParams } from '../../contracts/admin-lane.ts';
import { done, type Outcome } from '../../contracts/calls.ts';
import type { JsonObject } from '../../contracts/json.ts';
import { isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import { parseArguments } from '../sources/builtin/builtin.ts';
import { consentOf } from './consent.ts';
import { examine, type Patient } from './health.ts';
import { ACCESS_ENTRY } from './projection.ts';
import { Verifier } from './verifier.ts';

const UNJOURNALLED = refuse('journal_unavailable', 'The instance cannot journal the access, so it shows nothing.');

export type AdminLane = (callId: string, admin: Admin, params: JsonObject) => Promise<Outcome>;

interface Access extends Admin {
  accessId: string;
  reason: string;
  what: 'health' | 'connection history';
  /** For an access that the gateway dealt with earlier. */
  accessedAt?: string;
}

/** Answers a verified admin. No answer, not even a refusal, leaves before its entry is on disk. */
export function adminLane(patient: Patient, log: Logger): AdminLane {
  const { journal } = patient.instance;
  const verifier = new Verifier(journal.db.name, log);
  const known = journal.db.prepare('SELECT 1 FROM admin_accesses WHERE id = ? AND status = ?');

  async function record(access: Access, code: string | undefined): Promise<Refusal | undefined> {
    const data = { ...access, status: code ? 'refused' : 'answered', code };
    const entry = { type: ACCESS_ENTRY, actor: null, via: { kind: 'admin' as const }, data };
    try {
      await journal.commit((tx) => known.get(data.accessId, data.status) ?? tx.append(entry));
      return undefined;
    } catch (error) {
      log.error({ err: error, callId: access.accessId }, 'An admin access could not be journalled');
      return UNJOURNALLED;
    }
  }

  return async (callId, admin, params) => {
    const parsed = parseArguments(DiagnoseParams, params);
    if (isRefusal(parsed)) return parsed;
    const { reason, checkpoints = [], settled } = parsed.input;
    if (settled) {
      const { accessId, at, refusedWith } = settled;
      const access = { ...admin, accessId, reason, accessedAt: new Date(at).toISOString() };
      return (await record({ ...access, what: 'connection history' }, refusedWith ?? undefined)) ?? done();
    }
    const refusal = checkConsent(consentOf(journal.reader, patient.config.current));
    const unjournalled = await record({ ...admin, accessId: callId, reason, what: 'health' }, refusal?.code);
    return unjournalled ?? refusal ?? done(await examine(patient, await verifier.latest(checkpoints)));
  };
}
