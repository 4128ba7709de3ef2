import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { describeError } from '../../contracts/failure.ts';
import type { Service } from '../harness/service.ts';
import { type Dice, pick } from './dice.ts';
import type { Link } from './link.ts';
import type { Stage } from './stage.ts';

/** A killed server stays down for up to this long, and then takes as long as it takes to start. */
const LONGEST_OUTAGE_MS = 1000;

/** Long enough for some stalls to outlast `channelDeadMs`. */
const LONGEST_STALL_MS = 4000;

/** Strikes, and resolves once the harm is undone. `length` is from 0 to 1. */
type Strike = (length: number) => Promise<void>;

export interface Fault {
  kind: string;
  /** Faults with one target take turns. Others overlap. */
  target: object;
  strike: () => Promise<void>;
}

const crash = (down: () => unknown, up: () => unknown): Strike => outage(down, up, LONGEST_OUTAGE_MS);

function outage(down: () => unknown, up: () => unknown, longestMs: number): Strike {
  return async (length) => {
    await down();
    await sleep(length * longestMs);
    await up();
  };
}

/** As a service manager would, since a replica that starts while its database is down exits. */
async function revive(service: Service, tries = 5): Promise<void> {
  try {
    await service.start();
  } catch (error) {
    if (tries === 1) throw error;
    console.log(`A start failed, and is tried again: ${describeError(error)}`);
    await sleep(LONGEST_OUTAGE_MS);
    await revive(service, tries - 1);
  }
}

const kill = (service: Service) =>
  crash(
    () => service.kill(),
    () => revive(service),
  );

const freeze = (service: Service) =>
  outage(
    () => void service.process.kill('SIGSTOP'),
    () => void service.process.kill('SIGCONT'),
    LONGEST_STALL_MS,
  );

const cut = (link: Link) =>
  crash(
    () => link.cut(),
    () => link.mend(),
  );

const stall = (link: Link) =>
  outage(
    () => link.stall(),
    () => link.mend(),
    LONGEST_STALL_MS,
  );

async function flush(url: string): Promise<void> {
  const client = new Redis(url);
  await client.flushall().finally(() => client.disconnect());
}

/** Every kind of fault, on each target that it can have. */
function repertoire({ redis, postgres, replicas, tenants }: Stage): [string, [object, Strike][]][] {
  const on = <Target extends object>(targets: Target[], strikeAt: (target: Target) => Strike) =>
    targets.map((target): [object, Strike] => [target, strikeAt(target)]);
  const services = replicas.map(({ service }) => service);
  const agents = tenants.map(({ instance }) => instance.agent);
  const links = {
    agent: tenants.map(({ link }) => link),
    Redis: replicas.map(({ toRedis }) => toRedis),
    PostgreSQL: replicas.map(({ toPostgres }) => toPostgres),
  };
  return Object.entries({
    'kill replica': on(services, kill),
    'kill agent': on(agents, kill),
    'kill Redis': on([redis], () => crash(redis.kill, redis.restart)),
    'kill PostgreSQL': on([postgres], () => crash(postgres.stop, postgres.restart)),
    'flush Redis': on([redis], () => () => flush(redis.url)),
    'freeze replica': on(services, freeze),
    'cut agent link': on(links.agent, cut),
    'stall agent link': on(links.agent, stall),
    'cut store link': on([...links.Redis, ...links.PostgreSQL], cut),
    'stall store link': on([...links.Redis, ...links.PostgreSQL], stall),
  });
}

/** Deals the kinds in shuffled rounds, so that a run of ten faults has every one. */
export function planFaults(stage: Stage, count: number, dice: Dice): Fault[] {
  const kinds = repertoire(stage);
  const rounds = Array.from({ length: Math.ceil(count / kinds.length) }, (_, round) =>
    kinds.toSorted(([a], [b]) => dice(`round ${round} ${a}`) - dice(`round ${round} ${b}`)),
  );
  return rounds
    .flat()
    .slice(0, count)
    .map(([kind, choices], index) => {
      const [target, strike] = pick(choices, dice(`fault ${index} target`));
      return { kind, target, strike: () => strike(dice(`fault ${index} length`)) };
    });
}

/** Spreads the faults evenly over the load, whose `progress` goes from 0 to 1. Resolves once all are undone. */
export async function inflict(faults: Fault[], progress: () => number, onStrike: (fault: Fault) => void) {
  const turns = new Map<object, Promise<void>>();
  const failures: unknown[] = [];
  for (const [index, fault] of faults.entries()) {
    while (progress() < (index + 1) / (faults.length + 1) && failures.length === 0) await sleep(10);
    if (failures.length > 0) break;
    const turn = async (before?: Promise<void>) => {
      await before;
      onStrike(fault);
      await fault.strike().catch((error: unknown) => failures.push(error));
    };
    turns.set(fault.target, turn(turns.get(fault.target)));
  }
  await Promise.all(turns.values());
  if (failures.length > 0) throw new AggregateError(failures, 'The fleet did not come back from a fault.');
}
