import { expect, test } from 'vitest';
import { check } from '../chaos/checker.ts';
import { call } from '../chaos/client.ts';
import { diceFor } from '../chaos/dice.ts';
import { gatherEvidence } from '../chaos/evidence.ts';
import type { Answer } from '../chaos/history.ts';
import { buildStage } from '../chaos/stage.ts';
import { Workload } from '../chaos/workload.ts';

const ROUNDS = 2;
const WRITES_BETWEEN_RESTARTS = 300;

test('restarting both replicas in turn behind nginx, under load, fails no read and no write', async () => {
  const stage = await buildStage();
  const workload = new Workload(stage, diceFor('rolling restart'));
  await workload.prepare();
  let rolling = true;
  const goOn = () => rolling;

  const reads: Answer[] = [];
  const readers = stage.tenants
    .flatMap(({ seats }) => seats)
    .map(async (seat) => {
      while (goOn()) reads.push(await call(stage.pool, seat, 'domain_list', {}));
    });
  const load = Promise.all([workload.drive(goOn), ...readers]);
  const serveAWhile = () => {
    const enough = workload.calls + WRITES_BETWEEN_RESTARTS;
    return expect.poll(() => workload.calls, { timeout: 60_000 }).toBeGreaterThan(enough);
  };
  try {
    for (const { service } of Array.from({ length: ROUNDS }, () => stage.replicas).flat()) {
      await serveAWhile();
      expect(await service.stop()).toMatchObject({ code: 0 });
      await service.start();
    }
    await serveAWhile();
  } finally {
    rolling = false;
    await load;
  }

  await workload.settle();
  const writes = workload.history.filter(({ allowed }) => allowed);
  // A handle is no failure, and a write that its caller cancels is not meant to succeed.
  const answers = [...reads, ...writes.flatMap((write) => write.answers)];
  const failed = answers.filter(({ status, code }) => !/^(done|running)$/.test(status) && !code?.includes('cancelled'));
  const endings = writes.flatMap(({ kind, reports }) => (kind === 'cancel' ? [] : reports.slice(-1)));
  const dropped = stage.balancerLog().match(/\[error\].*while reading.*POST \/mcp.*/g) ?? [];
  expect([...failed, ...dropped]).toEqual([]);
  expect(endings.filter(({ status }) => status !== 'succeeded')).toEqual([]);
  expect(reads.length).toBeGreaterThan(100);
  expect(check(workload.history, await Promise.all(stage.tenants.map(gatherEvidence)))).toEqual([]);
}, 600_000);
