// Prints the figures in docs/journal.md. Usage: npx tsx test/journal/measure.ts [entries]
import { statSync } from 'node:fs';
import type { EntryFilter } from '../../journal/reader.ts';
import { verifyJournal } from '../../journal/verify.ts';
import { ada, draft, emile, newFile, openJournal } from './sample.ts';

const BATCH = 32;
const count = Number(process.argv[2] ?? 1_000_000);
const file = newFile();

function time(what: string, action: () => unknown): void {
  const start = performance.now();
  action();
  console.log(`${what}: ${(performance.now() - start).toFixed(1)} ms`);
}

function callEntry(index: number) {
  return draft({
    type: index % 2 === 0 ? 'call.started' : 'call.finished',
    via: { kind: 'remote', client: 'claude-code' },
    operationId: `op_${String(index >> 1).padStart(26, '0')}`,
    data: { tool: `tool_${(index >> 6) % 8}`, summary: 'path=notes/today.md', digest: 'd'.repeat(43) },
  });
}

const writer = openJournal(file);
await writer.commit((tx) => tx.append(draft({ type: 'call.refused', actor: emile, data: { tool: 'rare' } })));
const start = performance.now();
for (let done = 0; done < count; done += BATCH) {
  await Promise.all(Array.from({ length: BATCH }, (_, i) => writer.commit((tx) => tx.append(callEntry(done + i)))));
}
console.log(`appends a second, ${BATCH} a batch: ${Math.round((count / (performance.now() - start)) * 1000)}`);
writer.close();
console.log(`bytes an entry: ${Math.round(statSync(file).size / count)}`);

time('open', () => openJournal(file).close());
const { reader } = openJournal(file);
const filters: EntryFilter[] = [
  {},
  { actorId: emile.id },
  { tool: 'rare' },
  { type: 'call' },
  { actorId: ada.id, type: 'call.refused' },
  { since: new Date(0) },
  { actor: emile.name },
];
for (const filter of filters) time(`page of 50, ${JSON.stringify(filter)}`, () => reader.page(filter, { limit: 50 }));
time('verify', () => console.log(verifyJournal(file).ok ? 'intact' : 'damaged'));
console.log(`peak memory: ${Math.round(process.resourceUsage().maxRSS / 1024)} MB`);
