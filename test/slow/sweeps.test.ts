/* Sweeps through the real CLI, replicas, agents, Redis and PostgreSQL. */
import { Redis } from 'ioredis';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { API_PATH } from '../../contracts/oauth.ts';
import { SweepStatus } from '../../contracts/sweeps.ts';
import { type Account, type Fleet, type FleetOptions, type Instance, startFleet } from '../harness/fleet.ts';
import { run } from '../harness/postern.ts';
import { provideServers } from '../harness/server-programs.ts';

vi.setConfig({ testTimeout: 180_000 });
const PATIENTLY = { timeout: 90_000, interval: 300 };

let fleet: Fleet;
let admin: Account;
let away: Instance;
let here: Instance;

async function setUp(options: FleetOptions): Promise<void> {
  await provideServers('redis', 'postgres');
  fleet = await startFleet(options);
  admin = await fleet.account('Ada', { role: 'admin', scope: 'diagnose' });
  const replica = (options.replicas ?? 1) - 1;
  [away, here] = await Promise.all([
    fleet.addInstance({}, { name: 'away', start: false, replica }),
    fleet.addInstance({}, { name: 'here', replica }),
    fleet.addInstance({ adminAccess: 'off' }, { name: 'shut', replica }),
  ]);
}

const cli = (...args: string[]) =>
  run(['fleet', ...args, '--gateway', fleet.replica().url, '--token', admin.token, '--json']);

async function act(name: string, input: object, { replica = 0, token = admin.token } = {}): Promise<unknown> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const url = `${fleet.replica(replica).url}${API_PATH}/${name}`;
  return (await fetch(url, { method: 'POST', headers, body: JSON.stringify(input) })).json();
}

const begin = async (input: object = {}) => SweepStatus.parse(await act('fleet_sweep', { reason: 'Again', ...input }));
const statusOf =
  (id: string, replica = 0) =>
  () =>
    act('fleet_sweep_status', { id }, { replica });

const FIRST_RESULTS = [
  { instance: 'away', outcome: 'offline', diagnosis: { health: null } },
  { instance: 'here', outcome: 'diagnosed', diagnosis: { health: { configProblems: 0 } } },
  { instance: 'shut', outcome: 'refused', code: 'admin_access_off', diagnosis: null },
];

describe('without Redis', () => {
  beforeAll(() => setUp({}));

  test('a sweep runs in the foreground, reports an offline instance as such, and is journalled', async () => {
    expect(await cli('sweep', '--reason', 'Before the upgrade')).toMatchObject({
      code: 0,
      json: [...FIRST_RESULTS, { state: 'completed', foreground: true, total: 3 }],
    });
    expect(here.journal()).toContainEqual(
      expect.objectContaining({ data: expect.objectContaining({ reason: 'Before the upgrade' }) as object }),
    );
  });

  test.each([{ reason: ' ' }, { reason: 'Late', deadline: '8d' }, { reason: 'Early', deadline: '2020-01-01' }])(
    '%j is refused',
    async (input) => {
      expect(await act('fleet_sweep', input)).toMatchObject({ code: 'invalid_arguments' });
    },
  );

  test('only an admin can start one', async () => {
    const { token } = await fleet.account('Bo', { scope: 'diagnose' });

    expect(await act('fleet_sweep', { reason: 'Curious' }, { token })).toMatchObject({ code: 'platform_role_too_low' });
  });
});

describe('with Redis', () => {
  let first: string;
  let redis: Redis;

  beforeAll(async () => {
    await setUp({ replicas: 2, store: 'postgres' });
    redis = new Redis(String(fleet.redis?.url)).on('error', () => {});
    return () => redis.disconnect();
  });

  test('the command returns once every instance has been tried, and the sweep waits for the offline one', async () => {
    const { code, json } = await cli('sweep', '--reason', 'Before the upgrade');

    expect([code, json]).toMatchObject([0, [...FIRST_RESULTS, { state: 'running', foreground: false }]]);
    first = SweepStatus.parse(json.at(-1)).id;
  });

  test('to another admin, it is like a sweep that does not exist', async () => {
    const { token } = await fleet.account('Bo', { role: 'owner', scope: 'diagnose' });
    const none = await act('fleet_sweep_status', { id: 'swp_0123456789abcdef0123' }, { token });

    for (const verb of ['status', 'results', 'resume', 'cancel']) {
      expect(await act(`fleet_sweep_${verb}`, { id: first }, { token })).toEqual(none);
    }
    expect(none).toMatchObject({ status: 'refused' });
    expect(await act('fleet_sweeps', {}, { token })).toEqual({ sweeps: [] });
  });

  test('an admin has three at a time, and any replica cancels one', async () => {
    const more = [await begin(), await begin()];
    expect(await act('fleet_sweep', { reason: 'A fourth' })).toMatchObject({ code: 'not_possible' });

    for (const { id } of more) {
      expect(await act('fleet_sweep_cancel', { id }, { replica: 1 })).toMatchObject({ state: 'cancelled' });
      expect(await cli('sweep-resume', id)).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('cancelled') as string,
      });
    }
  });

  test('a sweep expires at its deadline', async () => {
    await expect.poll(statusOf((await begin({ deadline: '2s' })).id), PATIENTLY).toMatchObject({ state: 'expired' });
  });

  test('it outlives the loss of Redis, and reaches the instance that returns', async () => {
    await fleet.redis?.kill();
    await away.agent.start();
    await expect
      .poll(statusOf(first), PATIENTLY)
      .toMatchObject({ state: 'running', counts: { diagnosed: 1, offline: 1 } });

    await fleet.redis?.restart();

    await expect
      .poll(statusOf(first, 1), PATIENTLY)
      .toMatchObject({ state: 'completed', counts: { diagnosed: 2, offline: 0, refused: 1 } });
  });

  /** Begins a sweep, and returns while a replica waits for a frozen agent's report. */
  async function stuckSweep() {
    const { pid } = here.agent.process;
    const thaw = () => void process.kill(pid, 'SIGCONT');
    process.kill(pid, 'SIGSTOP');
    onTestFinished(thaw);
    const { id } = await begin();
    await expect.poll(() => redis.lrange('postern:sweeps:active', 0, -1), PATIENTLY).toContain(`${id}-${here.id}`);
    return { id, thaw };
  }

  test('it outlives a flush in the middle of a step', async () => {
    const { id, thaw } = await stuckSweep();

    await redis.flushall();
    thaw();

    await expect
      .poll(statusOf(id), PATIENTLY)
      .toMatchObject({ state: 'completed', counts: { diagnosed: 2, refused: 1 } });
  });

  test('it outlives the replica that began it, and the one that was running a step', async () => {
    const { id, thaw } = await stuckSweep();

    await Promise.all([fleet.replica(0).kill(), fleet.replica(1).restart()]);
    thaw();

    await expect
      .poll(statusOf(id, 1), PATIENTLY)
      .toMatchObject({ state: 'completed', counts: { diagnosed: 2, refused: 1 } });
  });

  test('a replica shuts down in order while Redis is down', async () => {
    await fleet.redis?.kill();

    expect(await fleet.replica(1).stop()).toMatchObject({ code: 0 });
  });
});
