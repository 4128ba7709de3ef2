import { once } from 'node:events';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readLines } from '../../relay/lines.ts';

async function read(text: string, chunkBytes: number, maxBytes: number): Promise<(string | string[])[]> {
  const bytes = Buffer.from(text);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, index) =>
    bytes.subarray(index * chunkBytes, (index + 1) * chunkBytes),
  );
  const stream = Readable.from(chunks);
  const seen: (string | string[])[] = [];
  readLines(stream, { maxBytes, onLine: (line) => seen.push(line), onOverlong: (...ends) => seen.push(ends) });
  await once(stream, 'end');
  return seen;
}

test('lines arrive whole wherever the chunks are cut, even inside a character', async () => {
  const lines = fc.array(fc.string({ unit: 'binary' }).map((line) => line.replaceAll('\n', '')));
  const property = fc.asyncProperty(lines, fc.integer({ min: 1, max: 40 }), async (each, chunkBytes) => {
    expect(await read(each.map((line) => `${line}\n`).join(''), chunkBytes, 1000)).toEqual(each);
  });
  await fc.assert(property, { seed: 3 });
});

test.each([1, 7, 700, 100_000])('an overlong line leaves only its ends, in chunks of %i bytes', async (chunkBytes) => {
  const [fits, overlong] = ['f'.repeat(1000), `head${'x'.repeat(3000)}tail`];

  expect(await read(`${fits}\n${overlong}\nnext\n`, chunkBytes, 1000)).toEqual([
    fits,
    [overlong.slice(0, 512), overlong.slice(-512)],
    'next',
  ]);
});
