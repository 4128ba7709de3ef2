import { generateKeyPairSync } from 'node:crypto';
import { delimiter, join } from 'node:path';
import { pino } from 'pino';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Checkpoint } from '../../contracts/witness.ts';
import type { Director } from '../../gateway/store/directors.ts';
import { type GatewayStore, openGatewayStore } from '../../gateway/store/store.ts';
import { resetWitness } from '../../gateway/witness/reset.ts';
import { outlivedBy } from '../../gateway/witness/thinning.ts';
import { Witness } from '../../gateway/witness/witness.ts';
import { headOf, signHead } from '../../journal/checkpoint.ts';
import type { Journal } from '../../journal/journal.ts';
import { consistencyProof } from '../../journal/merkle.ts';
import { run } from '../harness/postern.ts';
import { type PostgresServer, startPostgres } from '../harness/postgres.ts';
import { onCleanUp, tempFolder } from '../harness/scratch.ts';
import { programFolder } from '../harness/server-programs.ts';
import { appendAll, draft, openJournal } from '../journal/sample.ts';

let postgres: PostgresServer;
beforeAll(async () => void (postgres = await startPostgres()));

async function open(dir: string, database?: string): Promise<GatewayStore> {
  const store = await openGatewayStore({ dir, database });
  onCleanUp(() => store.close());
  return store;
}

async function journalOf(size: number, type: string): Promise<Journal> {
  const journal = openJournal();
  await appendAll(
    journal,
    Array.from({ length: size }, () => draft({ type })),
  );
  return journal;
}

/** An instance, and the means to offer any journal's head under its key. */
async function enrolled(store: GatewayStore, name: string) {
  const person = (who: string) => store.directors.add({ email: `${who}@${name}.example`, name: who });
  const owner = await person('owner');
  const { instance, joinCode } = await store.instances.add({ name, ownerId: owner.id, joinLinkMs: 60_000 });
  const keys = generateKeyPairSync('ed25519');
  await store.instances.redeem(joinCode, keys.publicKey.export({ format: 'jwk' }));
  const signer = { instanceId: instance.id, privateKey: keys.privateKey.export({ format: 'jwk' }) };
  const witness = new Witness(store, pino({ enabled: false }));
  return {
    person,
    owner,
    testify: () => witness.testify(instance.id),
    reset: (director: Director) => resetWitness(store.ledgers, instance, director, 'Why not'),
    publish(this: void, ...managers: Director[]) {
      const roster = managers.map(({ id }) => ({
        id,
        accountId: id,
        name,
        role: 'manager',
        sources: null,
        expiresAt: null,
      }));
      return store.instances.publish(instance.id, JSON.stringify({ roster }));
    },
    async offer(
      this: void,
      { reader: { tree } }: Journal,
      size: number,
      latest: number,
      base?: Pick<Checkpoint, 'serial' | 'size'>,
    ) {
      const proof = consistencyProof(tree.subtrees, base?.size ?? 0, size).map((hash) => hash.toString('hex'));
      const signed = await signHead(headOf(tree.headAt(size)), signer);
      const claim = base ? { serial: base.serial, proof } : null;
      return (await witness.judge(instance.id, { signed, latest, base: claim })).status;
    },
  };
}

describe.each(['SQLite', 'PostgreSQL'])('the witness on %s', (engine) => {
  let store: GatewayStore;
  beforeAll(async () => {
    store = await open(tempFolder(), engine === 'PostgreSQL' ? postgres.url : undefined);
  });

  test('takes one of several offers that race, and a late one is not a fork', async () => {
    const { offer, testify } = await enrolled(store, 'race');
    const journal = await journalOf(9, 'honest');
    await offer(journal, 1, 0);

    const verdicts = await Promise.all([2, 3, 4, 5, 6].map((size) => offer(journal, size, 1, { serial: 1, size: 1 })));

    expect(verdicts.toSorted()).toEqual(['stale', 'stale', 'stale', 'stale', 'witnessed']);
    expect(await testify()).toMatchObject({ checkpoints: [{ serial: 1 }, { serial: 2 }], fork: null });
  });

  test('does not let a manager whom the key listed drop entries from before that', async () => {
    const { offer, testify, reset, publish, person, owner } = await enrolled(store, 'theft');
    const [honest, forged, thief] = await Promise.all([
      journalOf(9, 'honest'),
      journalOf(9, 'forged'),
      person('thief'),
    ]);
    await offer(honest, 3, 0);
    await publish(thief);
    await offer(honest, 5, 1, { serial: 1, size: 3 });
    expect(await reset(owner)).toBe('no_fork');

    expect(await offer(honest, 4, 2, { serial: 1, size: 3 })).toBe('fork');
    expect(await reset(thief)).toBe('not_allowed');
    expect(await offer(forged, 9, 2, { serial: 2, size: 5 })).toBe('fork');
    expect(await reset(thief)).toBe('not_allowed');

    expect(await reset(owner)).toMatchObject({ witnessed: { size: 5 }, offered: { size: 9 }, shared: 0 });
    expect(await testify()).toMatchObject({ checkpoints: [{ serial: 3, size: 9 }], fork: null, gaps: [{ serial: 3 }] });
  });
});

test('thinning keeps the first checkpoint, the last 8, and few between', () => {
  const kept = new Set<number>();
  for (let serial = 1; serial <= 1_000_000; serial++) {
    kept.add(serial);
    for (const outlived of outlivedBy(serial)) kept.delete(outlived);
  }

  expect([...kept]).toEqual(expect.arrayContaining([1, ...Array.from({ length: 8 }, (_, age) => 1_000_000 - age)]));
  expect(kept.size).toBeLessThan(80);
});

test('a gateway on PostgreSQL is restored only into an empty database', async () => {
  const [source, empty] = await Promise.all([postgres.createDatabase(), postgres.createDatabase()]);
  const { id } = await (await open(tempFolder(), source)).directors.add({ email: 'ada@example.com', name: 'Ada' });
  const backup = join(tempFolder(), 'gateway.tgz');
  const env = { PATH: [programFolder('postgres'), process.env.PATH].join(delimiter) };
  const backUp = ['backup', '--out', backup, '--database', source];
  expect(await run(backUp, { env: { PATH: '' } })).toMatchObject({ stderr: expect.stringContaining('Install') });
  await run(backUp, { env });

  const outcomes = await Promise.all(
    [source, empty].map((url) => run(['restore', backup, '--database', url], { env })),
  );

  expect(outcomes).toMatchObject([{ code: 1, stderr: expect.stringContaining('empty database') }, { code: 0 }]);
  expect(await (await open(tempFolder(), empty)).directors.byId(id)).toMatchObject({ name: 'Ada' });
});
