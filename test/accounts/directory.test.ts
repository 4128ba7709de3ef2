import { pino } from 'pino';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import type { Directory, Redemption } from '../../contracts/directory.ts';
import { GatewayConfig } from '../../contracts/gateway-config.ts';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { createDirectory } from '../../gateway/accounts/directory.ts';
import { Passwords } from '../../gateway/accounts/passwords.ts';
import { type GatewayStore, openGatewayStore } from '../../gateway/store/store.ts';
import { tempFolder } from '../harness/postern.ts';
import { startPostgres } from '../harness/postgres.ts';

const DAY_MS = 86_400_000;
const PASSWORD = 'correct horse battery';
const ISSUER = 'https://id.example.com';
const OFFER = { name: 'Bo', role: 'editor', sources: null, expiresAt: null } as const;

type Answer = Awaited<ReturnType<Directory['redeem']>>;
const verdictOf = (answer: Answer) => ('declined' in answer ? answer.declined : 'signed_in');
const times = <Result>(count: number, make: (index: number) => Promise<Result>) =>
  Promise.all(Array.from({ length: count }, (_, i) => make(i)));
const advanceClock = (ms: number) => {
  const then = Date.now() + ms;
  vi.spyOn(Date, 'now').mockReturnValue(then);
};

afterEach(() => void vi.restoreAllMocks());

describe.each(['SQLite', 'PostgreSQL'])('the directory on %s', (engine) => {
  let store: GatewayStore;
  let directory: Directory;
  let serial = 0;

  const directoryWith = (config: object) =>
    createDirectory({
      store,
      config: GatewayConfig.parse(config),
      publicUrl: () => 'https://gateway.example',
      log: pino({ enabled: false }),
    });
  const redeem = async (code: string, redemption: Redemption) =>
    verdictOf(await directory.redeem({ code, redemption }));
  const signIn = async (login: string, password: string, address = `2001:db8:${++serial}::1`) =>
    verdictOf(await directory.checkPassword({ login, password, address }));

  async function invited() {
    const login = `ada-${++serial}@example.com`;
    const { id } = await store.directors.add({ email: login, name: 'Ada' });
    return { id, login, code: await store.accountInvitations.create(id, 'welcome', DAY_MS) };
  }

  async function grantOf(accountId: string) {
    const generation = (await store.directors.byId(accountId))?.generation ?? 0;
    const request = { accountId, generation, client: 'Claude\0', instanceId: null, scopes: ['read'] };
    return { grantId: (await directory.recordGrant({ ...request, expiresAt: Date.now() + DAY_MS }))?.grantId ?? '' };
  }

  async function invitingInstance() {
    const owner = await invited();
    const { instance } = await store.instances.add({ name: `notes-${++serial}`, ownerId: owner.id, joinLinkMs: 1 });
    const roster = [{ ...OFFER, role: 'manager', id: 'per_1', accountId: owner.id }];
    const listings = [{ source: 'files', tools: [] }];
    await store.instances.publish(instance.id, JSON.stringify({ agentVersion: '1', roster, listings }));
    return { owner, instance, ...(await store.memberInvitations.create(instance.id, OFFER, DEFAULT_LIMITS)) };
  }

  /** For tests of counting, which would otherwise spend their time hashing. */
  const skipHashing = () =>
    vi.spyOn(Passwords.prototype, 'verify').mockImplementation(async (password) => password === PASSWORD);

  beforeAll(async () => {
    store = await openGatewayStore({
      dir: tempFolder(),
      database: engine === 'SQLite' ? undefined : (await startPostgres()).url,
    });
    directory = directoryWith({});
  });
  afterAll(() => store.close());

  test('a link sets a password once, which then works however it is composed', async () => {
    const { id, login, code } = await invited();
    const grant = await grantOf(id);

    expect(await redeem(code, { by: 'password', password: 'too short' })).toBe('password_length');
    const raced = await times(2, () => redeem(code, { by: 'password', password: 'caf\u00e9 by the harbour' }));

    expect(raced.toSorted()).toEqual(['invitation_used', 'signed_in']);
    expect(await signIn(` ${login.toUpperCase()}`, 'cafe\u0301 by the harbour')).toBe('signed_in');
    expect(await signIn(login, 'cafe by the harbour')).toBe('wrong_password');
    expect(await directory.grantStands(grant)).toBe(true);
  });

  test('a reset voids the earlier link at once, and the old password and grants when it is used', async () => {
    const { id, login, code } = await invited();
    await redeem(code, { by: 'password', password: PASSWORD });
    const grant = await grantOf(id);
    const earlier = await store.accountInvitations.create(id, 'reset', DAY_MS);
    const reset = await store.accountInvitations.create(id, 'reset', DAY_MS);

    expect(await directory.invitation({ code: earlier })).toMatchObject({ declined: 'invitation_unknown' });
    expect(await directory.grantStands(grant)).toBe(true);
    expect(await redeem(reset, { by: 'password', password: 'something quite new' })).toBe('signed_in');
    expect(await directory.grantStands(grant)).toBe(false);
    expect(await signIn(login, PASSWORD)).toBe('wrong_password');
  });

  test('a link expires, and enabling a disabled account revives neither link nor grant', async () => {
    const [late, { id, code }] = [await invited(), await invited()];
    const grant = await grantOf(id);
    await store.directors.disable(id);
    expect(await directory.account({ accountId: id })).toBeNull();
    await store.directors.enable(id);

    expect(await redeem(code, { by: 'password', password: PASSWORD })).toBe('invitation_expired');
    expect(await directory.grantStands(grant)).toBe(false);
    advanceClock(DAY_MS);
    expect(await redeem(late.code, { by: 'password', password: PASSWORD })).toBe('invitation_expired');
  });

  test('an unknown login costs a hash, and reads like a wrong password', async () => {
    const verify = vi.spyOn(Passwords.prototype, 'verify');

    expect(await signIn('no\0body', PASSWORD, 'no\0where')).toBe('wrong_password');
    expect(verify).toHaveBeenCalledOnce();
  });

  test('guesses in parallel shut out only their own network, and only for a minute', async () => {
    skipHashing();
    const { login } = await invited();
    const guesses = await times(12, (i) => signIn(login, 'guess', `2001:db8::${i + 1}`));

    expect(guesses.filter((verdict) => verdict === 'wrong_password')).toHaveLength(5);
    expect(await signIn(login, PASSWORD, '2001:db8::ffff')).toBe('too_many_attempts');
    expect(await signIn(login, PASSWORD, '2001:db8:1::1')).toBe('signed_in');
    advanceClock(60_000);
    expect(await signIn(login, PASSWORD, '2001:db8::ffff')).toBe('signed_in');
  });

  test('guesses from everywhere are limited, yet do not keep someone out where they have signed in before', async () => {
    skipHashing();
    advanceClock(0);
    const { login } = await invited();
    await signIn(login, PASSWORD, '192.0.2.1');
    const guesses = await times(25, () => signIn(login, 'guess'));
    const sprayed = await times(35, (i) => signIn(`user-${i}`, 'guess', '192.0.2.2'));

    expect(guesses.filter((verdict) => verdict === 'wrong_password')).toHaveLength(20);
    expect(sprayed.filter((verdict) => verdict === 'wrong_password')).toHaveLength(30);
    expect(await signIn(login, PASSWORD, '192.0.2.1')).toBe('signed_in');
  });

  test('an identity resolves only as it was linked, to one account, until it is unlinked', async () => {
    const [ada, other] = [await invited(), await invited()];
    const identity = { issuer: ISSUER, subject: 'Ada' };
    await redeem(ada.code, { by: 'identity', identity });
    const grant = await grantOf(ada.id);

    expect(await directory.resolveIdentity(identity)).toMatchObject({ id: ada.id });
    for (const subject of ['ada', ada.login, '\0']) {
      expect(await directory.resolveIdentity({ issuer: ISSUER, subject })).toBeNull();
    }
    expect(await redeem(other.code, { by: 'identity', identity })).toBe('identity_taken');
    expect(await directory.invitation({ code: other.code })).toMatchObject({ kind: 'account' });
    await store.identities.unlink(ada.id, identity);
    expect([await directory.resolveIdentity(identity), await directory.grantStands(grant)]).toEqual([null, false]);
  });

  test("a member's link makes an account that is admitted at once, has no email and owns nothing", async () => {
    const { code, owner, instance } = await invitingInstance();
    const newAccount = (username: string) => redeem(code, { by: 'newAccount', username, password: PASSWORD });

    expect(await redeem(code, { by: 'password', password: PASSWORD })).toBe('wrong_invitation');
    expect(await redeem(code, { by: 'account', accountId: owner.id })).toBe('already_member');
    for (const username of [owner.login, 'bo\uff20example.com', owner.id]) {
      expect(await newAccount(username)).toBe('username_invalid');
    }
    expect([await newAccount('Bo'), await newAccount('cy')]).toEqual(['signed_in', 'invitation_used']);

    const { id = '', email } = (await store.directors.byLogin('bo')) ?? {};
    expect(email).toBeNull();
    expect(await directory.instance({ accountId: id, name: instance.name })).toMatchObject({ sources: ['files'] });
    await expect(store.instances.add({ name: 'mine', ownerId: id, joinLinkMs: 1 })).rejects.toThrow('cannot own');
    const again = { by: 'newAccount', username: 'bo', password: 'taking it over now' } as const;
    expect(await redeem((await invitingInstance()).code, again)).toBe('username_taken');
  });

  test('of those who race for one link, the losers are left with no account', async () => {
    const { code } = await invitingInstance();
    const identities = [0, 1, 2].map((i) => ({ issuer: ISSUER, subject: `racer-${i}` }));
    await Promise.all(
      identities.map((identity) => redeem(code, { by: 'identity', identity, username: identity.subject })),
    );

    expect((await Promise.all(identities.map(directory.resolveIdentity))).filter(Boolean)).toHaveLength(1);
  });

  test("the operator's policy can forbid new accounts, and passwords", async () => {
    const { code, owner } = await invitingInstance();
    const redemption = { by: 'newAccount', username: 'dee', password: PASSWORD } as const;
    const issuers = [{ issuer: ISSUER, name: 'Work', clientId: 'a', clientSecret: 'b' }];
    const [closed, federated] = [
      directoryWith({ invitations: { createAccounts: false } }),
      directoryWith({ passwords: false, issuers }),
    ];

    expect(verdictOf(await closed.redeem({ code, redemption }))).toBe('account_needed');
    expect(verdictOf(await federated.redeem({ code, redemption }))).toBe('passwords_off');
    expect(verdictOf(await federated.checkPassword({ login: owner.login, password: PASSWORD, address: '' }))).toBe(
      'passwords_off',
    );
  });

  test('an instance has a bounded number of invitations, and cannot withdraw those of another', async () => {
    const [{ instance, id }, other] = [await invitingInstance(), await invitingInstance()];
    const limits = { ...DEFAULT_LIMITS, openInvitations: 3 };
    await Promise.allSettled([0, 1, 2, 3].map(() => store.memberInvitations.create(instance.id, OFFER, limits)));
    await store.memberInvitations.close(other.instance.id, [id]);

    expect(await store.memberInvitations.outstanding(instance.id)).toHaveLength(3);
  });

  test('a grant is a listed token that can be extended and revoked, and is swept long after', async () => {
    const { id } = await invited();
    const { token } = await store.tokens.create({ directorId: id, instanceId: null, scopes: [], ttlMs: 99 * DAY_MS });
    const grant = await grantOf(id);
    await directory.grantStands({ ...grant, extendTo: Date.now() + 3 * DAY_MS });
    await directory.grantStands({ ...grant, extendTo: 1 });
    await directory.revokeGrant({ grantId: token.id });

    expect(await store.tokens.resolveGrant(token.id)).toBeUndefined();
    expect((await store.tokens.resolveGrant(grant.grantId))?.token.client).toBe('Claude ');
    advanceClock(2 * DAY_MS);
    expect(await directory.grantStands(grant)).toBe(true);
    await directory.revokeGrant(grant);
    expect(await directory.grantStands(grant)).toBe(false);
    advanceClock(31 * DAY_MS);
    await store.sweep();
    expect(await store.tokens.list({ directorId: id })).toEqual([token]);
  });
});
