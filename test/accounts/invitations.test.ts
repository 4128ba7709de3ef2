/* Real gateway, agent and CLI. The test stands where a separate broker would, and redeems through the remote directory. */
import Fastify from 'fastify';
import { importJWK, SignJWT, decodeJwt } from 'jose';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ASSERTION_TYPE } from '../../contracts/assertion.ts';
import type { Directory } from '../../contracts/directory.ts';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { ACCESS_TOKEN_TYPE, BROKER_KEY_PATHS } from '../../contracts/oauth.ts';
import { signCall } from '../../gateway/accounts/login-assertion.ts';
import { createRemoteDirectory } from '../../gateway/accounts/remote-directory.ts';
import { commandInstance } from '../../instance-agent/owner/client.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import { connectV1 } from '../harness/clients.ts';
import { type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { outcomeOf, RawClient } from '../harness/rpc.ts';

const PASSWORD = 'correct horse battery';

const broker = Fastify({ forceCloseConnections: true });
const dispatcher = createDispatcher();
let brokerUrl: string;
let fleet: Fleet;
let instance: Instance;
let directory: Directory;

beforeAll(async () => {
  for (const purpose of ['login', 'access'] as const) {
    broker.get(BROKER_KEY_PATHS[purpose], async () => ({
      keys: (await fleet.store.keys.ring(purpose)).published.map(({ publicJwk }) => publicJwk),
    }));
  }
  brokerUrl = await broker.listen({ host: '127.0.0.1', port: 0 });
  fleet = await startFleet({ config: { broker: { url: brokerUrl } } });
  instance = await fleet.addInstance();
  directory = createRemoteDirectory({ publicUrl: fleet.replica().url, keys: fleet.store.keys, dispatcher });
});
afterAll(() => Promise.all([broker.close(), dispatcher.destroy()]));

function codeOf({ json }: { json: unknown[] }): string {
  const [{ inviteUrl }] = json as [{ inviteUrl: string }];
  expect(inviteUrl).toMatch(`${brokerUrl}/invite/`);
  return inviteUrl.slice(inviteUrl.lastIndexOf('/') + 1);
}

const endings = () => instance.journal({ type: 'person.invitation_ended' }).map(({ data }) => data);

/** What `people invite` does, without starting the CLI. */
async function offer(name: string, invitationMs = DEFAULT_LIMITS.invitationMs): Promise<string> {
  const access = { name, role: 'editor', sources: null, expiresAt: null } as const;
  const limits = { ...DEFAULT_LIMITS, invitationMs };
  const { id, code, expiresAt } = await fleet.store.memberInvitations.create(instance.id, access, limits);
  await commandInstance(instance.dir, 'people.invite', { ...access, id, linkExpiresAt: expiresAt });
  return code;
}

/** Returns a token of the new account. */
async function join(code: string, username: string): Promise<string> {
  const answer = await directory.redeem({ code, redemption: { by: 'newAccount', username, password: PASSWORD } });
  if ('declined' in answer) throw new Error(answer.message);
  return (await fleet.token({ directorId: answer.account.id, name: username, email: '' })).token;
}

test('whoever redeems a link is a member by their first call, and is then known by their username', async () => {
  const code = codeOf(await instance.cli('people', 'invite', '--name', 'Bo', '--role', 'editor'));
  expect((await instance.cli('people', 'list')).json).toMatchObject([
    { name: 'Owner' },
    { name: 'Bo', role: 'editor' },
  ]);

  const client = await connectV1(instance.url, await join(code, 'bo'));

  expect(JSON.stringify(await client.callTool('whoami'))).toMatch(/Bo.*editor/);
  expect(endings()).toMatchObject([{ name: 'Bo', outcome: 'redeemed' }]);
  expect(JSON.stringify(instance.journal())).not.toContain(code);
  const [removed] = (await instance.cli('people', 'remove', 'bo')).json as [{ id: string }];
  const added = await instance.cli('people', 'add', 'BO', '--name', 'Bo', '--role', 'viewer');
  expect(added.json).toMatchObject([{ id: removed.id, role: 'viewer' }]);
});

test('a withdrawn link stops working', async () => {
  const code = await offer('Cy');
  await instance.cli('people', 'remove', 'Cy');

  expect(await directory.invitation({ code })).toMatchObject({ declined: 'invitation_unknown' });
  expect(endings().at(-1)).toMatchObject({ name: 'Cy', outcome: 'withdrawn' });
});

test('while the agent is away a newcomer hears that it is offline, and on its return gets only what still stands', async () => {
  await instance.agent.stop();
  const [dee, eve] = [await join(await offer('Dee'), 'dee'), await join(await offer('Eve'), 'eve')];
  await join(await offer('Fay'), 'fay');
  await offer('Gus', 1);
  await commandInstance(instance.dir, 'people.remove', { person: 'Eve' });
  await instance.cli('people', 'add', 'fay', '--name', 'Fay', '--role', 'viewer');
  const whoami = (token: string) => new RawClient(instance.url, token).call('whoami');

  expect(outcomeOf((await whoami(dee)).result)?.code).toBe('instance_offline');
  await instance.agent.start();

  expect(JSON.stringify((await whoami(dee)).result)).toMatch(/Dee.*editor/);
  await expect.poll(async () => (await whoami(eve)).status).toBe(403);
  expect((await instance.cli('people', 'list')).json.slice(-2)).toMatchObject([
    { name: 'Fay', role: 'viewer' },
    { name: 'Dee', role: 'editor' },
  ]);
  expect(
    endings()
      .slice(-4)
      .map(({ outcome }) => outcome),
  ).toEqual(['withdrawn', 'redeemed', 'already_member', 'expired']);
  expect((await instance.cli('journal', 'rebuild')).code).toBe(0);
});

test("the operator's commands welcome, reset, link and unlink an account", async () => {
  const login = 'gil@example.com';
  const identity = { issuer: 'https://id.example.com', subject: '4711' };
  const flags = [login, '--issuer', identity.issuer, '--subject', identity.subject];
  const director = (...args: string[]) => fleet.cli('gateway', 'director', ...args);
  const redeem = (code: string) => directory.redeem({ code, redemption: { by: 'password', password: PASSWORD } });

  expect(await redeem(codeOf(await director('add', login, '--name', 'Gil')))).toMatchObject({
    account: { generation: 0 },
  });
  expect(await redeem(codeOf(await director('invite', login)))).toMatchObject({ account: { generation: 1 } });
  await director('link', ...flags);
  expect(await directory.resolveIdentity(identity)).toMatchObject({ login });
  await director('unlink', ...flags);
  expect(await directory.resolveIdentity(identity)).toBeNull();
});

test('the directory takes a login assertion for its own call and params, and nothing else', async () => {
  const publicUrl = fleet.replica().url;
  const call = { publicUrl, name: 'grantStands', body: JSON.stringify({ grantId: 'tok_1' }) };
  const [login, assertion] = [await fleet.store.keys.ring('login'), await fleet.store.keys.ring('assertion')];
  const good = await signCall(call, login.signing);
  const retyped = async (typ: string) =>
    new SignJWT(decodeJwt(good))
      .setProtectedHeader({ alg: 'EdDSA', typ, kid: login.signing.kid })
      .sign(await importJWK(login.signing.privateJwk));
  const statusWith = async (bearer: string) => {
    const headers = { authorization: `Bearer ${bearer}` };
    return (await fetch(`${publicUrl}/directory/grantStands`, { method: 'POST', headers, body: call.body })).status;
  };
  const others = await Promise.all([
    signCall({ ...call, name: 'revokeGrant' }, login.signing),
    signCall({ ...call, body: '{}' }, login.signing),
    signCall({ ...call, publicUrl: 'https://other.example' }, login.signing),
    signCall(call, assertion.signing),
    retyped(ASSERTION_TYPE),
    retyped(ACCESS_TOKEN_TYPE),
  ]);

  expect(await statusWith(good)).toBe(200);
  for (const bearer of [...others, instance.owner.token]) expect(await statusWith(bearer)).toBe(401);
  expect((await new RawClient(instance.url, good).call('whoami')).status).toBe(401);
});
