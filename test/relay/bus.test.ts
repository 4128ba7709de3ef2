import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Failure } from '../../contracts/failure.ts';
import type { Bus } from '../../relay/bus/bus.ts';
import { createInProcessNetwork } from '../../relay/bus/in-process.ts';
import { INBOX_BYTES, INBOX_TTL_MS } from '../../relay/bus/redis-inboxes.ts';
import { connectRedisBus } from '../../relay/bus/redis.ts';
import { startRedis, type RedisServer } from '../harness/redis.ts';

const MIB = 1024 * 1024;
const DEAD = 'deadbeef00';

let logged = '';
const log = pino({ level: 'debug' }, { write: (line) => (logged += line) });
const network = createInProcessNetwork(log);
let redis: RedisServer;

beforeAll(async () => {
  redis = await startRedis();
});
afterEach(() => {
  logged = '';
});

const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 10 });
const numbers = (count: number) => Array.from({ length: count }, (_, i) => String(i));

function closedAfterTest(bus: Bus): Bus {
  onTestFinished(() => bus.close());
  return bus;
}

const joinInProcess = async () => closedAfterTest(network.join());
const joinRedis = async (options?: { url?: string; prefix?: string }) =>
  closedAfterTest(await connectRedisBus({ url: redis.url, log, ...options }));

function collect(bus: Bus, topic = 'note'): string[] {
  const texts: string[] = [];
  bus.subscribe(topic, (text) => texts.push(text));
  return texts;
}

/** Resends until a message gets through. Order is kept, so all that was sent before has then arrived or been lost. */
async function expectReach(sender: Bus, receiver: Bus): Promise<void> {
  const topic = crypto.randomUUID();
  const probes = collect(receiver, topic);
  await eventually(() => {
    sender.send(receiver.replica, topic, '');
    expect(probes).not.toEqual([]);
  });
}

describe.each([
  { name: 'in process', join: joinInProcess },
  { name: 'on Redis', join: joinRedis },
])('the bus $name', ({ join }) => {
  test('a message reaches only its replica and topic, and names its sender', async () => {
    const [a, b, c] = [await join(), await join(), await join()];
    const handler = vi.fn();
    b.subscribe('note', handler);
    const elsewhere = [collect(b, 'other'), collect(c)];

    a.send(b.replica, 'note', 'hello');
    await Promise.all([expectReach(a, b), expectReach(a, c)]);

    expect(a.replica).toMatch(/^[A-Za-z0-9]{10}$/);
    expect(handler.mock.calls).toEqual([['hello', a.replica]]);
    expect(elsewhere).toEqual([[], []]);
  });

  test('a message to oneself arrives, but never inside send', async () => {
    const a = await join();
    const texts = collect(a);

    a.send(a.replica, 'note', 'me');
    expect(texts).toEqual([]);
    await a.flushed();

    expect(texts).toEqual(['me']);
  });

  test('any text arrives unchanged', async () => {
    const [a, b] = [await join(), await join()];
    const texts = collect(b, '3:😀');
    const random = fc.sample(fc.string({ unit: 'binary' }), { seed: 1, numRuns: 500 });
    const sent = ['', '4:note', '\0\r\n', '\uFEFF', '😀é'.repeat(MIB / 6), ...random];

    for (const text of sent) a.send(b.replica, '3:😀', text);
    await expectReach(a, b);

    expect(texts).toEqual(sent);
  });

  test("each sender's messages arrive once and in order", async () => {
    const [a, b, receiver] = [await join(), await join(), await join()];
    const received = new Map([a, b].map(({ replica }) => [replica, [] as string[]]));
    receiver.subscribe('note', (text, from) => received.get(from)?.push(text));
    const sent = numbers(20_000);

    for (const text of sent) {
      for (const sender of [a, b]) sender.send(receiver.replica, 'note', text);
      if (text.endsWith('00')) await a.flushed();
    }
    await Promise.all([expectReach(a, receiver), expectReach(b, receiver)]);

    expect([...received.values()]).toEqual([sent, sent]);
  });

  test('32 payloads of 8 MB, sent all at once in 256 KB messages, all arrive', async () => {
    const [a, b] = [await join(), await join()];
    const chunk = 'x'.repeat(MIB / 4);
    let whole = 0;
    b.subscribe('chunk', (text) => (whole += Number(text === chunk)));

    for (let payload = 0; payload < 32; payload++) {
      for (let i = 0; i < 32; i++) a.send(b.replica, 'chunk', chunk);
      // On a busy machine, sending all in one turn keeps this process from hearing Redis for longer than it allows.
      await sleep(0);
    }

    await eventually(() => expect(whole).toBe(32 * 32));
  });

  test('a failing handler, an unknown topic and an unknown replica harm no other message', async () => {
    const [a, b] = [await join(), await join()];
    const texts = collect(b);
    b.subscribe('broken', () => {
      throw new Error('handler bug');
    });

    a.send(b.replica, 'broken', '');
    a.send(b.replica, 'unknown', '');
    a.send('nobody0000', 'note', 'lost');
    a.send(b.replica, 'note', 'kept');

    await eventually(() => expect(texts).toEqual(['kept']));
    expect(logged).toContain('handler bug');
  });

  test('a topic takes one handler', async () => {
    const a = await join();
    collect(a);

    expect(() => collect(a)).toThrow('already has a handler');
  });

  test('close hands over what was sent, and then nothing is sent or received', async () => {
    const [a, b] = [await join(), await join()];
    const [atA, atB] = [collect(a), collect(b)];

    a.send(b.replica, 'note', 'last words');
    await a.close();
    a.send(b.replica, 'note', 'too late');
    b.send(a.replica, 'note', 'too late');
    await Promise.all([a.flushed(), b.flushed()]);
    await expectReach(await join(), b);

    expect([atA, atB]).toEqual([[], ['last words']]);
  });
});

describe('only on Redis', () => {
  const inboxOf = (replica: string) => `postern:inbox:${replica}`;

  /** Two replicas that have already talked, on an empty Redis, and a connection to look inside it. */
  async function fleet() {
    await redis.restart();
    const [a, b] = [await joinRedis(), await joinRedis()];
    const admin = new Redis(redis.url, { protocol: 2 }).on('error', () => {});
    onTestFinished(() => admin.disconnect());
    await expectReach(a, b);
    return { a, b, admin, texts: collect(b) };
  }

  test("one turn's messages to a replica are one entry", async () => {
    const { a, admin } = await fleet();

    for (const text of numbers(1000)) a.send(DEAD, 'note', text);
    await a.flushed();

    expect(await admin.xlen(inboxOf(DEAD))).toBe(1);
  });

  test('nothing stays in Redis once it is delivered', async () => {
    const { a, b, admin, texts } = await fleet();

    a.send(b.replica, 'note', 'private');

    await eventually(() => expect(texts).toEqual(['private']));
    await vi.waitFor(async () => expect(await admin.keys('*')).toEqual([]), { timeout: INBOX_TTL_MS / 10 });
  });

  test("a dead replica's inbox is bounded, and expires however much is sent to it", async () => {
    const { a, b, admin } = await fleet();
    const expiries = async () => Promise.all((await admin.keys(`*${DEAD}`)).map((key) => admin.pttl(key)));
    const text = 'x'.repeat(MIB);
    a.send(DEAD, 'note', text);
    await a.flushed();
    const firstWritten = performance.now();

    for (let sent = 0; sent < INBOX_BYTES + 8 * MIB; sent += MIB) {
      a.send(DEAD, 'note', text);
      await a.flushed();
    }

    const left = INBOX_TTL_MS - (performance.now() - firstWritten);
    expect((await expiries()).map((ttl) => ttl > 0 && ttl <= left + 5)).toEqual([true, true]);
    expect(await admin.xlen(inboxOf(DEAD))).toBe(INBOX_BYTES / MIB - 1);
    expect(logged).toContain(`The inbox of ${DEAD} is full`);
    await expectReach(a, b);
  });

  test('while Redis is down, messages are dropped and a replica still reaches itself; then delivery resumes', async () => {
    const { a, b, texts } = await fleet();
    await redis.kill();

    for (const text of numbers(100)) {
      a.send(b.replica, 'note', `private ${text}`);
      await a.flushed();
    }
    await expectReach(a, a);
    await redis.restart();
    await Promise.all([expectReach(a, b), expectReach(b, a)]);

    expect(texts).toEqual([]);
    expect(logged.match(/Dropped messages/g)?.length).toBeLessThanOrEqual(2);
    expect(logged).not.toContain('private');
  });

  test('a Redis that stops answering holds a sender up for seconds only', async () => {
    const { a, b, admin } = await fleet();
    await admin.call('CLIENT', 'PAUSE', 60_000, 'WRITE');

    a.send(b.replica, 'note', 'stuck');
    const outcome = await Promise.race([a.flushed(), sleep(15_000, 'still waiting', { ref: false })]);
    await admin.call('CLIENT', 'UNPAUSE');

    expect(outcome).toBeUndefined();
    await expectReach(a, b);
  });

  test('FLUSHALL costs no later message', async () => {
    const { a, b, admin, texts } = await fleet();

    await admin.flushall();
    a.send(b.replica, 'note', 'after');

    await eventually(() => expect(texts).toEqual(['after']));
  });

  test('a reader that saw an id from the future still gets later messages', async () => {
    const { a, b, admin } = await fleet();

    await admin.xadd(inboxOf(b.replica), `${Date.now() * 2}-0`, 'batch', 'not a batch');
    await eventually(() => expect(logged).toContain('is not a batch'));
    await admin.flushall();

    await expectReach(a, b);
  });

  test('an entry that a failover brings back is not delivered again', async () => {
    const { a, b, admin, texts } = await fleet();
    a.send(DEAD, 'note', 'once');
    await a.flushed();
    const fields = (await admin.xrange(inboxOf(DEAD), '-', '+')).flatMap(([, entry]) => entry);

    await admin.xadd(inboxOf(b.replica), '*', ...fields);
    await admin.xadd(inboxOf(b.replica), '*', ...fields);
    await expectReach(a, b);

    expect(texts).toEqual(['once']);
  });

  test('fleets under different prefixes do not hear each other', async () => {
    const { a, b, texts } = await fleet();
    const stranger = await joinRedis({ prefix: 'other' });

    stranger.send(b.replica, 'note', 'astray');
    await stranger.flushed();
    await expectReach(a, b);

    expect(texts).toEqual([]);
  });

  test('a password works, and a failure to start gives its cause but not the password', async () => {
    const { a, admin } = await fleet();
    await admin.acl('SETUSER', 'gate', 'on', '>hunter/2', '~postern:*', '+@all');
    const { host } = new URL(redis.url);
    await expectReach(await joinRedis({ url: `redis://gate:hunter%2F2@${host}` }), a);

    for (const [url, cause] of [
      [`redis://gate:hunter3@${host}`, 'WRONGPASS'],
      [`redis://gate:1/hunter@${host}`, 'not valid'],
      [`redis://gate:hunter%@${host}`, 'not valid'],
      [`redis://gate:hunter/2@${host}`, 'not valid'],
      [`http://gate:hunter3@${host}`, 'not valid'],
    ] as const) {
      const failure = await connectRedisBus({ url, log }).catch((error: unknown) => error);

      expect(failure).toBeInstanceOf(Failure);
      expect(String(failure)).toContain(cause);
      expect(String(failure) + logged).not.toContain('hunter');
    }
  });
});
