import { hash } from 'node:crypto';
import type { Listing } from '../../contracts/manifest.ts';
import type { Transaction } from '../../journal/journal.ts';
import type { Notes } from '../notes.ts';

/** For each source, the digest of each of its tools' definition and rule. */
type Digests = [source: string, tools: [name: string, digest: string][]][];

/**
 * Journals how the tools that everyone is offered differ from those last journalled, so that a server cannot change
 * what a tool says or may do unseen. A source that is configured and has no list yet counts as unchanged.
 */
export function journalChanges(
  tx: Transaction,
  notes: Notes,
  listings: Listing[],
  configured: readonly string[],
): void {
  const before = new Map(notes.get<Digests>('tool digests'));
  const after = new Map([...before].filter(([source]) => configured.includes(source)));
  for (const { source, personId, tools } of listings) {
    if (source === null || personId !== undefined) continue;
    after.set(
      source,
      tools.map((offer) => [offer.definition.name, hash('sha256', JSON.stringify(offer), 'base64url').slice(0, 16)]),
    );
  }
  for (const source of new Set([...before.keys(), ...after.keys()])) {
    const [old, now] = [new Map(before.get(source)), new Map(after.get(source))];
    const added = [...now.keys()].filter((name) => !old.has(name));
    const removed = [...old.keys()].filter((name) => !now.has(name));
    const changed = [...now.keys()].filter((name) => old.has(name) && old.get(name) !== now.get(name));
    if (added.length + removed.length + changed.length === 0) continue;
    const summary = `${source}: ${added.length} added, ${removed.length} removed, ${changed.length} changed`;
    tx.append({
      type: 'catalogue.changed',
      actor: null,
      via: { kind: 'agent' },
      data: { source, summary, added, removed, changed },
    });
  }
  notes.set('tool digests', [...after]);
}
