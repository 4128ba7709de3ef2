import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { pino } from 'pino';
import { beforeAll, describe, expect, test } from 'vitest';
import { DIAGNOSE, HealthReport } from '../../contracts/admin-lane.ts';
import type { AssertionClaims } from '../../contracts/assertion.ts';
import { holderMark, mintCallId } from '../../contracts/call-id.ts';
import { calledName } from '../../contracts/calls.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { exchangeMethod } from '../../contracts/exchange.ts';
import type { JsonObject } from '../../contracts/json.ts';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { VERSION } from '../../contracts/version.ts';
import { Assertions } from '../../gateway/auth/assertions.ts';
import { History } from '../../gateway/fleet/history.ts';
import { commandInstance } from '../../instance-agent/owner/client.ts';
import { connectRedisBus } from '../../relay/bus/redis.ts';
import { Hub } from '../../relay/hub/hub.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { RawClient } from '../harness/rpc.ts';
import { onCleanUp } from '../harness/scratch.ts';
import { untilWitnessed } from '../witness/witnessed.ts';

const SECRET = 'the combination is 4711';
const CONFIG = { records: true };
const SOON = { timeout: 20_000 };
const log = pino({ level: 'silent' });
const SCOPE = 'read write manage diagnose';

let fleet: Fleet;
let admin: Account;
let source: Instance;
let target: Instance;
let hub: Hub;

async function act(account: Account, action: string, input: object = {}): Promise<JsonObject> {
  const headers = { authorization: `Bearer ${account.token}`, 'content-type': 'application/json' };
  const url = `${fleet.replica().url}/api/${action}`;
  return (await (await fetch(url, { method: 'POST', headers, body: JSON.stringify(input) })).json()) as JsonObject;
}

const call = async ({ url, owner }: Instance, tool: string, args: object) =>
  (await new RawClient(url, owner.token).call(tool, args)).result;

/** Resolves once the agent serves under the new config. */
async function reconfigure(instance: Instance, config: object): Promise<void> {
  const reloads = () => instance.agent.process.stderr().split('Reloaded').length;
  const before = reloads();
  instance.configure({ ...CONFIG, ...config });
  await expect.poll(reloads, SOON).toBeGreaterThan(before);
}

/** Calls an agent as a replica would, under an assertion that the gateway's own code would not sign. */
async function asserted(instance: Instance, claims: Partial<AssertionClaims>, method: string, params: JsonObject) {
  const sub = instance.owner.directorId;
  const caller = { sub, aud: instance.id, grant: '', client: '', via: 'remote' as const, scopes: SCOPE.split(' ') };
  const { text } = await new Assertions(fleet.store).for({
    ...caller,
    ...claims,
    method,
    name: calledName({ params }),
  });
  const body = { assertion: text, request: { method, params, client: {} } };
  const delivery = await hub.call(instance.id, mintCallId(holderMark(instance.id, sub)), body, { waitMs: 20_000 });
  return delivery.status === 'replied' ? delivery.body : delivery;
}

/** Changes an agent's file behind its back. */
function tamper({ dir }: Instance, sql: string): void {
  new Sqlite(join(dir, DATA_FILES.instance)).exec(sql).close();
}

beforeAll(async () => {
  fleet = await startFleet({ replicas: 2, config: { limits: { actionsPerSecond: 1000, agentWaitMs: 1000 } } });
  admin = await fleet.account('Root', { role: 'admin', scope: SCOPE });
  const add = async (name: string, owner: string, replica: number) =>
    fleet.addInstance(CONFIG, { name, replica, owner: await fleet.account(owner, { scope: SCOPE }) });
  [source, target] = await Promise.all([add('source', 'Bo', 0), add('target', 'Ada', 1)]);
  const bus = await connectRedisBus({ url: String(fleet.redis?.url), log });
  hub = new Hub({ bus, presence: fleet.store.presence, answer: async () => null, limits: DEFAULT_LIMITS, log });
  onCleanUp(() => hub.close().then(() => bus.close()));
  await call(source, 'domain_create', { domain: 'notes' });
  await call(source, 'record_put', { domain: 'notes', key: 'safe', value: SECRET });
});

describe('the admin lane', () => {
  const diagnose = (reason: string, who = admin, instance = 'source') =>
    act(who, 'fleet_diagnose', { instance, reason });
  const accesses = (reason: string, instance = source) =>
    instance
      .journal({ type: 'admin.access' })
      .map(({ data }) => data)
      .filter((data) => data.reason === reason);

  test('a diagnosis is journalled, and shows health without content', async () => {
    await call(source, 'record_put', { domain: 'notes', key: 'safe', value: SECRET });
    const diagnosis = await diagnose('slow calls');

    expect(accesses('slow calls')).toMatchObject([{ name: 'Root', role: 'admin', what: 'health', status: 'answered' }]);
    expect(HealthReport.parse(diagnosis.health)).toMatchObject({
      sources: [{ name: 'records', state: 'ready' }],
      operations: { recent: expect.arrayContaining([{ status: 'not_started', code: 'revision_conflict', count: 1 }]) },
      journal: { verification: { state: expect.stringMatching(/intact|pending/) } },
    });
    expect(diagnosis.channel).toMatchObject({ refusals: [{ code: 'revision_conflict', count: 1 }] });
    expect(JSON.stringify(diagnosis)).not.toMatch(/combination|safe|notes|@/);
  });

  test('it takes the role, the scope and a reason', async () => {
    expect(await diagnose('x', source.owner)).toMatchObject({ code: 'platform_role_too_low' });
    expect(await diagnose('x', await fleet.token(admin))).toMatchObject({ code: 'insufficient_scope' });
    expect(await diagnose('  ')).toMatchObject({ code: 'invalid_arguments' });
    expect(await diagnose('x', admin, 'nowhere')).toMatchObject({ code: 'instance_unknown' });
    expect(accesses('x')).toEqual([]);
  });

  test("an admin's assertion does nothing but diagnose, even a manager's, and no other diagnoses", async () => {
    const lane = { via: 'admin', admin: { name: 'Bo', role: 'owner' } } as const;
    const outside = { code: 'outside_admin_lane' };
    expect(await asserted(source, {}, 'tools/call', { name: 'domain_list' })).toMatchObject({ status: 'done' });
    expect(await asserted(source, lane, 'tools/call', { name: 'domain_list' })).toMatchObject(outside);
    expect(await asserted(source, {}, DIAGNOSE, { reason: 'x' })).toMatchObject(outside);
    expect(await asserted(source, { via: 'admin' }, 'tools/call', { name: 'domain_list' })).toMatchObject({
      code: 'assertion_invalid',
    });
  });

  test('an access that the gateway tells of twice is journalled once', async () => {
    const lane = { via: 'admin', admin: { name: 'Bo', role: 'admin' } } as const;
    const params = { reason: 'twice', settled: { accessId: 'op_1', at: 0, refusedWith: null } };
    const replies = await Promise.all([1, 2].map(() => asserted(source, lane, DIAGNOSE, params)));
    expect(replies).toEqual([1, 2].map(() => ({ status: 'done', result: {} })));
    expect(accesses('twice')).toHaveLength(1);
  });

  test('there is no answer unless the access can be journalled', async () => {
    tamper(source, "CREATE TRIGGER full BEFORE INSERT ON entries BEGIN SELECT raise(ABORT, 'full'); END");
    const answer = await diagnose('unwritten');
    tamper(source, 'DROP TRIGGER full');
    expect(answer).toEqual({ status: 'refused', code: 'journal_unavailable', message: expect.any(String) });
  });

  test('an admin cannot enter the instance of an owner, who is told of the attempt', async () => {
    await fleet.store.directors.setRole(target.owner.directorId, 'owner');
    expect(await diagnose('curious', admin, 'target')).toMatchObject({ code: 'outranked' });
    await expect
      .poll(() => accesses('curious', target), SOON)
      .toMatchObject([{ status: 'refused', code: 'outranked' }]);
  });

  test('the list is paged and audited', async () => {
    const first = await act(admin, 'fleet_list', { limit: 1 });
    expect(first).toMatchObject({ instances: [{ name: 'source', online: true, agentVersion: VERSION }] });
    const second = await act(admin, 'fleet_list', { limit: 1, cursor: first.nextCursor });
    expect(second).toEqual({ instances: [expect.objectContaining({ name: 'target', owner: 'Ada' })] });
    expect(await fleet.store.audit.list({ action: 'fleet.listed', actorId: admin.directorId, limit: 9 })).toHaveLength(
      2,
    );
  });

  test('"off" refuses, and "ask" answers only while a grant lasts', async () => {
    await reconfigure(source, { adminAccess: 'off' });
    expect((await source.cli('admin', 'grant', '--for', '2h')).code).toBe(0);
    await diagnose('consent');
    await reconfigure(source, { adminAccess: 'ask' });
    expect(await diagnose('consent')).toHaveProperty('health.versions');
    await commandInstance(source.dir, 'admin.revoke', {});
    expect(await diagnose('consent')).toMatchObject({ code: 'admin_grant_needed' });
    await commandInstance(source.dir, 'admin.grant', { forMs: 1 });
    await diagnose('consent');
    const codes = ['admin_access_off', undefined, 'admin_grant_needed', 'admin_grant_needed'];
    expect(accesses('consent').map(({ code }) => code)).toEqual(codes);
  });

  test('an offline instance is shown under its last consent, and journals each access on its return', async () => {
    await commandInstance(source.dir, 'admin.grant', { forMs: 3_600_000 });
    await source.agent.kill();
    await expect.poll(() => fleet.store.presence.claimant(source.id), SOON).toBeNull();
    expect(await diagnose('away')).toMatchObject({
      online: false,
      health: null,
      channel: { events: [{ event: 'disconnected', cause: 'closed' }, { event: 'connected' }] },
    });
    const consent = { adminAccess: 'off', grantedUntil: null } as const;
    await fleet.store.fleet.notePublished(source.id, { agentVersion: VERSION, roster: [], listings: [], consent });
    expect(await diagnose('away')).toMatchObject({ code: 'admin_access_off' });

    await source.agent.start();
    await expect.poll(() => fleet.store.fleet.owedTo(source.id), SOON).toEqual([]);
    expect(accesses('away')).toMatchObject([
      { status: 'answered', what: 'connection history' },
      { status: 'refused', code: 'admin_access_off' },
    ]);
  });

  test('ten thousand reconnects leave forty rows, and an unknown code is not kept as text', async () => {
    const { id: instanceId } = await fleet.addInstance({}, { name: 'flapping', start: false });
    const history = new History(fleet.store.fleet, log);
    for (let epoch = 1; epoch <= 10_000; epoch++) {
      history.noteChannel({ instanceId, epoch });
      history.noteChannel({ instanceId, epoch, cause: 'silent' });
      history.noteRefusal(instanceId, `${SECRET} ${epoch}`);
    }
    await history.recent(instanceId);
    history.noteRefusal(instanceId, SECRET);
    await history.close();
    const { events, refusals } = await history.recent(instanceId);
    expect(events).toHaveLength(40);
    expect(refusals).toMatchObject([{ code: 'other', count: 10_001 }]);
  });
});

describe('exchange', () => {
  const offer = (input: object = {}, who = source.owner) =>
    act(who, 'exchange_offer', { domain: 'notes', to: target.owner.email, instance: 'source', ...input });
  const take = ({ id }: JsonObject, domain: string, who = target.owner) =>
    act(who, 'exchange_import', { offer: id, instance: 'target', domain });
  const written = (domain: string) =>
    target.journal({ type: 'record.put' }).filter(({ data }) => data.domain === domain);

  test('an import is the domain as it was offered, by the importer, with its provenance', async () => {
    const large = 'x'.repeat(600_000);
    await call(source, 'domain_create', { domain: 'big' });
    for (const key of ['a', 'b', 'c', 'gone']) await call(source, 'record_put', { domain: 'big', key, value: large });
    await call(source, 'record_put', { domain: 'big', key: 'c', value: null, expectedRevision: 1 });
    await call(source, 'record_delete', { domain: 'big', key: 'gone', expectedRevision: 1 });
    const made = await offer({ domain: 'big' });
    await call(source, 'record_put', { domain: 'big', key: 'a', value: 'later', expectedRevision: 1 });
    await call(source, 'record_delete', { domain: 'big', key: 'b', expectedRevision: 1 });
    await call(source, 'record_put', { domain: 'big', key: 'new', value: 'later' });

    expect(await take(made, 'copy')).toMatchObject({ imported: 3, skipped: 0 });
    expect(written('copy').map(({ actor, data }) => [actor?.name, data.key, data.value])).toEqual([
      ['Ada', 'a', large],
      ['Ada', 'b', large],
      ['Ada', 'c', null],
    ]);
    const importedFrom = {
      offerer: { name: 'Bo' },
      instance: 'source',
      domain: 'big',
      revision: 2,
      digest: made.digest,
    };
    expect((await call(target, 'record_history', { domain: 'copy', key: 'c' }))?.structuredContent).toMatchObject({
      revisions: [{ importedFrom }],
    });
    expect(source.journal({ type: 'exchange' })).toMatchObject([
      { type: 'exchange.offered', actor: { name: 'Bo' }, data: { digest: made.digest } },
      { type: 'exchange.sent', data: { to: { name: 'Ada' } } },
    ]);

    await call(target, 'record_put', { domain: 'copy', key: 'a', value: 'mine', expectedRevision: 1 });
    await call(target, 'record_delete', { domain: 'copy', key: 'b', expectedRevision: 1 });
    expect(await take(made, 'copy')).toMatchObject({ imported: 0, unchanged: 1, skippedKeys: ['a', 'b'] });
    expect(written('copy')).toHaveLength(4);
  });

  test('only its two parties see an offer, and it does not tell who has an account', async () => {
    const [real, nobody] = [await offer(), await offer({ to: 'nobody@example.com' })];
    expect(nobody).toEqual({ ...real, id: nobody.id, to: 'nobody@example.com', expiresAt: nobody.expiresAt });
    const { offers } = await act(target.owner, 'exchange_list');
    expect(offers).toContainEqual({ ...real, direction: 'received' });
    expect(JSON.stringify(offers)).not.toContain(nobody.id);
    expect(await act(admin, 'exchange_list')).toEqual({ offers: [] });
    expect(await take(real, 'none', admin)).toMatchObject({ code: 'offer_unknown' });
    expect(await act(target.owner, 'exchange_withdraw', { offer: real.id })).toMatchObject({ code: 'offer_unknown' });
  });

  test('role, scope and tool policy bind both ends', async () => {
    const editor = await source.person('Eve', 'editor', { scope: SCOPE });
    expect(await offer({}, editor)).toMatchObject({ code: 'role_too_low' });
    const narrow = await fleet.token(source.owner, { scope: 'manage' });
    expect(await offer({}, narrow)).toMatchObject({ code: 'insufficient_scope' });

    const viewer = await target.person('Vi', 'viewer', { scope: SCOPE, sources: ['records'] });
    expect(await take(await offer({ to: viewer.email }), 'none', viewer)).toMatchObject({ code: 'role_too_low' });
    const made = await offer();
    const reader = await fleet.token(target.owner, { scope: 'manage read' });
    expect(await take(made, 'none', reader)).toMatchObject({ code: 'insufficient_scope' });
    await reconfigure(target, { tools: { record_put: { policy: 'ask' } } });
    expect(await take(made, 'none')).toMatchObject({ code: 'tool_denied' });
    await reconfigure(target, {});
    expect(written('none')).toEqual([]);
  });

  test('an offer ends when it is withdrawn or expires, or its offerer loses access', async () => {
    const withdrawn = await offer();
    await act(source.owner, 'exchange_withdraw', { offer: withdrawn.id });
    expect(await take(withdrawn, 'none')).toMatchObject({ code: 'offer_unknown' });

    const brief = await offer({ expires: '0.3s' });
    await expect.poll(() => Date.now(), SOON).toBeGreaterThan(Date.parse(String(brief.expiresAt)));
    expect(await take(brief, 'none')).toMatchObject({ code: 'offer_unknown' });

    const manager = await source.person('Max', 'manager', { scope: SCOPE });
    const theirs = await offer({}, manager);
    await call(source, 'people_set_role', { id: manager.personId, role: 'editor' });
    expect(await take(theirs, 'none')).toMatchObject({ code: 'offer_lapsed' });
    await fleet.store.directors.signOut(manager.directorId);
    expect(await take(theirs, 'none')).toMatchObject({ code: 'offer_unknown' });
    expect(written('none')).toEqual([]);
  });

  test('an agent serves only what its journal says was offered', async () => {
    const [entry] = source.journal({ type: 'exchange.offered' });
    const params = { offerId: 'off_other', entrySeq: entry?.seq, after: '', to: { accountId: '', name: '' } };
    expect(await asserted(source, {}, exchangeMethod('read'), params)).toMatchObject({ code: 'offer_unknown' });
  });

  test('a source that was altered after the offer imports nothing, and is diagnosed as damaged', async () => {
    const made = await offer();
    tamper(source, "UPDATE entries SET body = replace(body, 'is 4711', 'is 0000')");
    expect(await take(made, 'none')).toMatchObject({ code: 'digest_mismatch' });
    expect(written('none')).toEqual([]);
    await expect
      .poll(() => act(admin, 'fleet_diagnose', { instance: 'source', reason: 'altered' }), SOON)
      .toHaveProperty('health.journal.verification.state', 'damaged');
  });
});

test('a journal that matches its own hashes is diagnosed as damaged once the gateway has witnessed more', async () => {
  const short = await fleet.addInstance({}, { owner: await fleet.account('Short') });
  const diagnose = () => act(admin, 'fleet_diagnose', { instance: short.name, reason: 'truncated' });
  await expect.poll(diagnose, SOON).toHaveProperty('health.journal.verification.state', 'intact');
  await untilWitnessed(fleet, short);

  await fleet.store.ledgers.hold(short.id, async (ledger) => {
    const latest = await ledger.latest();
    if (latest) await ledger.append({ ...latest, serial: latest.serial + 1, size: latest.size + 1000 });
  });

  await expect.poll(diagnose, SOON).toHaveProperty('health.journal.verification.state', 'damaged');
});
