import { EMPTY_FRONTIER, rootOf } from './merkle.ts';

/**
 * A clock can be set back, so times say nothing certain about order. They are therefore indexed within blocks of this
 * many entries: one lookup rules a block out, and no search reads more than one block of the index at a time.
 */
export const BLOCK_ENTRIES = 4096;

/**
 * What can be searched by index. Each is an expression over the hashed text rather than a column beside it, so there
 * is no second copy to edit. A query has to spell it the same way for SQLite to use the index.
 */
export const INDEXED = {
  actorId: `json_extract(body, '$.actor.id')`,
  type: `json_extract(body, '$.type')`,
  tool: `json_extract(body, '$.data.tool')`,
  at: `json_extract(body, '$.at')`,
  block: `seq / ${BLOCK_ENTRIES}`,
} as const;

export const JOURNAL_SCHEMA = `
  CREATE TABLE entries (
    seq INTEGER PRIMARY KEY,
    hashes BLOB NOT NULL, -- the leaf's hash, then that of each subtree which this leaf completes, lowest first
    body TEXT NOT NULL    -- the entry as JSON; these bytes are the leaf
  ) STRICT;
  CREATE INDEX entries_by_actor ON entries (${INDEXED.actorId});
  CREATE INDEX entries_by_type ON entries (${INDEXED.type});
  CREATE INDEX entries_by_tool ON entries (${INDEXED.tool});
  CREATE INDEX entries_by_time ON entries (${INDEXED.block}, ${INDEXED.at});

  CREATE TABLE journal_head (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    size INTEGER NOT NULL CHECK (size >= 0),
    root BLOB NOT NULL
  ) STRICT;
  INSERT INTO journal_head VALUES (1, 0, x'${rootOf(EMPTY_FRONTIER).toString('hex')}');

  -- Arguments and results, under the seq of the entry that holds their salted digest.
  CREATE TABLE payloads (seq INTEGER PRIMARY KEY, operationId TEXT NOT NULL, salt TEXT NOT NULL, json TEXT NOT NULL) STRICT;
  CREATE TABLE payloads_total (bytes INTEGER NOT NULL) STRICT;
  INSERT INTO payloads_total VALUES (0);
  CREATE TRIGGER payload_added AFTER INSERT ON payloads
    BEGIN UPDATE payloads_total SET bytes = bytes + octet_length(new.json); END;
  CREATE TRIGGER payload_erased AFTER DELETE ON payloads
    BEGIN UPDATE payloads_total SET bytes = bytes - octet_length(old.json); END;
`;
