import { beforeAll, describe, expect, test } from 'vitest';
import type { RefusalCode } from '../../contracts/refusals.ts';
import { commandInstance } from '../../instance-agent/owner/client.ts';
import { type Account, type Fleet, type Instance, startFleet } from '../harness/fleet.ts';
import { ERAS, outcomeOf, RawClient, textOf } from '../harness/rpc.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const PROMISED_MS = 2000;
const PATIENTLY = { timeout: 20_000 };

const tools = toolsServer({ isolation: 'shared' });
let fleet: Fleet;
let instance: Instance;

beforeAll(async () => {
  fleet = await startFleet({ replicas: 2 });
  instance = await fleet.addInstance({ mcpServers: { tools: tools.config } });
});

/** Opens a response in each era on each replica, half of them already streaming, and expects `change` to end them all. */
async function expectBite(code: RefusalCode, change: (account: Account) => Promise<unknown>): Promise<void> {
  const account = await instance.person('Ada', 'editor');
  const text = account.email;
  const callers = ERAS.flatMap((era) => [0, 1].map((at) => new RawClient(instance.urlAt(at), account.token, era)));
  const calls = callers.flatMap((caller) =>
    [{}, { progressToken: 1 }].map((_meta) => caller.call('slow_read', { ms: 60_000, text }, { _meta })),
  );
  await expect.poll(() => tools.eventsOf(text), PATIENTLY).toEqual(calls.map(() => 'start'));

  await change(account);
  const changedAt = performance.now();
  const replies = await Promise.all(calls);
  // The agent can hear of it before a replica's cached answer has run out.
  const isTurnedAway = async (caller: RawClient) => {
    const { error, result } = await caller.call('whoami', {});
    return error !== undefined || result?.isError === true;
  };
  await expect.poll(() => Promise.all(callers.map(isTurnedAway)), PATIENTLY).not.toContain(false);

  expect(performance.now() - changedAt).toBeLessThan(PROMISED_MS);
  // The agent cancels the calls of a removed person or a revoked token too, and may answer before the gateway does.
  const endings = code === 'entitlement_expired' ? ['access_ended'] : ['access_ended', undefined];
  for (const { status, result } of replies) {
    expect([status, result?.isError]).toEqual([200, true]);
    expect(outcomeOf(result)?.code).toBeOneOf(endings);
    expect(textOf(result)).toContain('cancelled');
  }
  for (const caller of callers) {
    const { error, result } = await caller.call('append', { text });
    expect(error?.data?.code ?? outcomeOf(result)?.code).toBe(code);
  }
  await expect.poll(() => tools.eventsOf(text).slice(calls.length), PATIENTLY).toEqual(calls.map(() => 'cancelled'));
}

describe('open responses end within 2 s, and their calls are cancelled, when', () => {
  test.each<[string, RefusalCode, (account: Account) => Promise<unknown>]>([
    ['the token is revoked', 'token_revoked', ({ tokenId }) => fleet.store.tokens.revoke(tokenId)],
    ['the account is disabled', 'account_disabled', ({ directorId }) => fleet.store.directors.disable(directorId)],
    ['the account is signed out', 'token_revoked', ({ directorId }) => fleet.store.directors.signOut(directorId)],
    [
      'the person is removed',
      'not_a_member',
      ({ email }) => commandInstance(instance.dir, 'people.remove', { person: email }),
    ],
  ])('%s', (_, code, change) => expectBite(code, change));

  test("the entitlement of the instance's owner expires", async ({ onTestFinished }) => {
    const entitle = (expiresAt: number | null) =>
      fleet.store.directors.entitle(instance.owner.directorId, { expiresAt });
    onTestFinished(async () => {
      await entitle(null);
    });

    await expectBite('entitlement_expired', () => entitle(Date.now()));
  });
});
