import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PACKET_UNITS } from '../../contracts/frames.ts';
import { Outbox } from '../../relay/outbox.ts';
import { Assembler, isPart, replicaOf, toPackets } from '../../relay/packets.ts';

const ROOM = 64 * PACKET_UNITS;
const reply = (body: string) => ({ kind: 'reply', id: 'a', body });
const packetsOf = (body: string): string[] => toPackets('replica', JSON.stringify(reply(body)));
const overTheWire = (packet: string): string => Buffer.from(packet).toString();

const unit = fc.oneof(fc.constantFrom('😀', '\ud83d', '€', '\n', '\r', ' ', '"'), fc.string({ unit: 'binary' }));
const text = fc
  .tuple(fc.string({ unit, minLength: 1, maxLength: 4 }), fc.nat(3 * PACKET_UNITS))
  .map(([pattern, length]) => ''.padEnd(length, pattern));

test('any text arrives whole, in whatever order and however often its parts come', () => {
  const property = fc.property(text, fc.infiniteStream(fc.nat()), (body, ranks) => {
    const packets = packetsOf(body);
    const shuffled = [...packets, ...packets.slice(1)]
      .map((packet) => ({ packet, rank: Number(ranks.next().value) }))
      .toSorted((one, other) => one.rank - other.rank);
    const assembler = new Assembler(ROOM);

    const frames = shuffled.flatMap(({ packet }) => assembler.take(overTheWire(packet)) ?? []);

    expect(frames).toEqual([reply(body)]);
    expect(packets.filter((packet) => /[\r\n]/.test(packet) || replicaOf(packet) !== 'replica')).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test.each(['', 'x'])('a surrogate pair at the edge of a slice survives UTF-8 (shifted by "%s")', (shift) => {
  const body = shift + '😀'.repeat(PACKET_UNITS);
  const assembler = new Assembler(ROOM);

  expect(packetsOf(body).flatMap((packet) => assembler.take(overTheWire(packet)) ?? [])).toEqual([reply(body)]);
});

test('no batch reaches 1 MB, even of three-byte characters', () => {
  const lengths = fc.array(fc.oneof(fc.nat(49_000), fc.nat(2 * PACKET_UNITS)), { minLength: 8, maxLength: 20 });
  const property = fc.property(lengths, (each) => {
    const outbox = new Outbox(ROOM, () => {});
    for (const length of each) outbox.push(packetsOf('€'.repeat(length)));

    for (const lane of [outbox.small, outbox.bulk]) {
      while (lane.units > 0) expect(Buffer.byteLength(lane.take().join('\n'))).toBeLessThanOrEqual(3 * PACKET_UNITS);
    }
  });
  fc.assert(property, { seed: 2, numRuns: 20 });
  expect(3 * PACKET_UNITS).toBeLessThan(1_000_000);
});

test('a full bulk lane refuses a large frame whole, and still takes a small one', () => {
  const outbox = new Outbox(PACKET_UNITS, () => {});
  const large = packetsOf('x'.repeat(2 * PACKET_UNITS));

  expect(large.every(isPart)).toBe(true);
  expect([outbox.push(large), outbox.push(large), outbox.push(packetsOf('x'))]).toEqual([true, false, true]);
  expect(outbox.bulk.units).toBe(large.join('').length);
});

test.each(['', 'r', 'r - {', 'r - {"kind":"novel"}', 'r m/1/1 {}', 'r m/-1/2 x', 'r m/0/1e9 x', 'r m/a/b x'])(
  'the packet "%s" is skipped and leaves nothing behind',
  (packet) => {
    const assembler = new Assembler(ROOM);

    expect(assembler.take(packet)).toBeUndefined();
    expect(assembler.sweep()).toBe(false);
  },
);

test('unfinished messages are forgotten when they go stale, and oldest first when room runs out', () => {
  const assembler = new Assembler(1.5 * PACKET_UNITS);
  const [oldHead = '', oldTail = ''] = packetsOf('o'.repeat(PACKET_UNITS));
  const [newHead = '', newTail = ''] = packetsOf('n'.repeat(PACKET_UNITS));

  const frames = [oldHead, newHead, oldTail, newTail].flatMap((packet) => assembler.take(packet) ?? []);

  expect(frames).toEqual([reply('n'.repeat(PACKET_UNITS))]);
  expect([assembler.sweep(), assembler.sweep(performance.now() + 60_000)]).toEqual([true, false]);
});
