import { type Admin, checkConsent, HealthReport, KnownCode, Reason } from '../../contracts/admin-lane.ts';
import { holderMark, mintCallId } from '../../contracts/call-id.ts';
import { isRefusal, type Refusal, type RefusalCode, refuse } from '../../contracts/refusals.ts';
import { hasPlatformRole } from '../../contracts/roles.ts';
import type { ControlParts } from '../control/handler.ts';
import type { Actor } from '../store/audit.ts';
import { actorOf } from '../store/directors.ts';
import type { GatewayStore } from '../store/store.ts';
import type { RecentHistory } from './history.ts';
import { callLane } from './lane-calls.ts';
import { describeInstance, isOnline } from './presence.ts';
import type { FleetRow, OwedAccess } from './store.ts';

/** An instance that has this many accesses still to journal is shown to nobody until it has. */
const MAX_OWED = 1000;

/** An instance that counts as offline gets this long, since it may have just come back. */
const OFFLINE_WAIT_MS = 500;

/** An agent's message is free text, so the admin gets these in its place. */
const AGENT_REFUSALS: Partial<Record<RefusalCode, string>> = {
  admin_access_off: 'The instance does not let admins in.',
  admin_grant_needed: 'The instance lets admins in only while a manager has granted it.',
  journal_unavailable: 'The instance cannot journal the access, so it shows nothing.',
  assertion_invalid: "The instance does not accept the gateway's assertion.",
};

export type LaneParts = Pick<ControlParts, 'store' | 'hub' | 'assertions' | 'history' | 'limits'>;

/** Who asked under the `diagnose` scope. Plain data that a job may keep: it carries no authority by itself. */
export interface Asker {
  directorId: string;
  generation: number;
  tokenId: string;
  via: Actor['via'];
}

export interface Diagnosis extends ReturnType<typeof describeInstance> {
  channel: RecentHistory;
  /** Null if the agent gave no answer. */
  health: HealthReport | null;
}

/** The whole admin lane for one instance. The admin's authority is read from the store on every call. */
export async function diagnose(
  parts: LaneParts,
  asker: Asker,
  instanceName: string,
  reason: string,
): Promise<Diagnosis | Refusal> {
  const { store, history, limits } = parts;
  const authorized = await authorize(store, asker);
  if (isRefusal(authorized)) return authorized;
  if (!Reason.safeParse(reason).success) return refuse('invalid_arguments', 'Give a reason, of up to 500 characters.');
  const instance = await store.instances.byName(instanceName);
  const row = instance && (await store.fleet.row(instance.id));
  if (!row) return refuse('instance_unknown', 'There is no instance of that name.');

  const { admin, actor } = authorized;
  await store.as(actor).audit.record({ action: 'fleet.diagnosis_asked', subject: row.id, detail: { reason } });
  const health = await enter(parts, row, admin, reason);
  if (isRefusal(health)) return health;
  return { ...describeInstance(row, limits), online: health !== null, channel: await history.recent(row.id), health };
}

async function authorize(store: GatewayStore, { directorId, generation, tokenId, via }: Asker) {
  const [director, revoked] = await Promise.all([
    store.directors.byId(directorId),
    store.tokens.revokedAmong([tokenId]),
  ]);
  if (director?.generation !== generation || director.disabled || revoked.length > 0) {
    return refuse('token_revoked', 'The token was revoked, or the account signed out or disabled.');
  }
  const { id: accountId, name, role } = director;
  if (role === 'director') return refuse('platform_role_too_low', 'A diagnosis needs the platform role admin.');
  return { admin: { accountId, name, role }, actor: { ...actorOf(director, via), tokenId } };
}

/** Whatever it returns, the access is in the instance's journal, or stored to be put there. */
async function enter(parts: LaneParts, row: FleetRow, admin: Admin, reason: string) {
  const { store, limits } = parts;
  const instanceId = row.id;
  const access = { instanceId, admin, reason, at: Date.now() };
  if (!hasPlatformRole(admin.role, row.ownerRole)) {
    const refusal = refuse('outranked', "The instance's owner has a higher platform role than yours.");
    return owe(store, { ...access, id: mintCallId(holderMark(instanceId, admin.accountId)) }, refusal);
  }
  const waitMs = isOnline(row, limits) ? limits.agentWaitMs : OFFLINE_WAIT_MS;
  const checkpoints = await store.ledgers.of(instanceId).checkpoints();
  const { id, outcome } = await callLane(parts, { instanceId, admin, params: { reason, checkpoints }, waitMs });
  if (outcome.status === 'done') return HealthReport.safeParse(outcome.result).data ?? UNREADABLE;
  if (outcome.status === 'refused' && outcome.code !== 'instance_offline' && outcome.code !== 'instance_busy') {
    const code = KnownCode.parse(outcome.code) as RefusalCode;
    const cause = AGENT_REFUSALS[code];
    return cause ? refuse(code, cause) : UNREADABLE;
  }
  return owe(store, { ...access, id }, checkConsent(await store.fleet.consent(instanceId)));
}

const UNREADABLE = refuse('unknown_method', 'The instance gave no report that this gateway can read.');

async function owe(store: GatewayStore, access: Omit<OwedAccess, 'refusedWith'>, refusal: Refusal | undefined) {
  if ((await store.fleet.owedTo(access.instanceId)).length >= MAX_OWED) {
    return refusal ?? refuse('instance_offline', `The instance has ${MAX_OWED} accesses still to journal.`);
  }
  await store.fleet.owe({ ...access, refusedWith: refusal?.code ?? null });
  return refusal ?? null;
}
