import type { Entry } from '../../contracts/entry.ts';
import type { Projection } from '../../journal/journal.ts';
import { DOCUMENT_EVENTS, type DocumentEvent, evolve } from './rules.ts';
import { indexedText } from './words.ts';

const DOCUMENT_TYPES = new Set<string>(Object.values(DOCUMENT_EVENTS));

function isDocumentEvent(entry: Entry): entry is Entry & DocumentEvent {
  return DOCUMENT_TYPES.has(entry.type);
}

export const recordProjection: Projection = {
  tables: ['record_domains', 'record_documents', 'record_revisions', 'record_words'],
  prepare(db) {
    const addDomain = db.prepare('INSERT INTO record_domains VALUES (?, ?, 0)');
    const count = db.prepare('UPDATE record_domains SET documents = documents + ? WHERE domain = ?');
    const addRevision = db.prepare('INSERT INTO record_revisions VALUES (?, ?, ?, ?)');
    const addDocument = db.prepare('INSERT INTO record_documents VALUES (?, ?, ?, ?, ?, ?, ?)');
    const dropDocument = db
      .prepare<[string, string], number>('DELETE FROM record_documents WHERE domain = ? AND key = ? RETURNING seq')
      .pluck();
    const addWords = db.prepare('INSERT INTO record_words (rowid, words) VALUES (?, ?)');
    const dropWords = db.prepare('DELETE FROM record_words WHERE rowid = ?');

    return (entry) => {
      if (entry.type === 'domain.created') addDomain.run(entry.data.domain, entry.at);
      if (!isDocumentEvent(entry)) return;
      const { seq, at, actor } = entry;
      const { domain, key } = entry.data;
      const { revision, value } = evolve(entry);
      addRevision.run(domain, key, revision, seq);
      const replaced = dropDocument.get(domain, key);
      if (replaced !== undefined) dropWords.run(replaced);
      if (value !== undefined) {
        addDocument.run(seq, domain, key, revision, at, actor?.name, JSON.stringify(value));
        addWords.run(seq, indexedText(key, value));
      }
      const added = Number(value !== undefined) - Number(replaced !== undefined);
      if (added !== 0) count.run(added, domain);
    };
  },
};
