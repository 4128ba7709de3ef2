import type { Projection } from '../../journal/journal.ts';

export const ACCESS_ENTRY = 'admin.access';

/** Remembers which accesses are in the journal, since the gateway may tell of one more than once. */
export const adminAccessProjection: Projection = {
  tables: ['admin_accesses'],
  prepare(db) {
    const insert = db.prepare('INSERT INTO admin_accesses (id, status) VALUES (?, ?)');
    return ({ type, data }) => {
      if (type === ACCESS_ENTRY) insert.run(data.accessId, data.status);
    };
  },
};
