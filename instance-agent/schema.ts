/**
 * The instance's tables beside the journal's own. `MIGRATIONS[i]` leads to format version i + 1.
 * Projections hold only what can be derived from entries. Side tables hold what must stay out of the log.
 */
export const MIGRATIONS = [
  `
  -- Projections
  CREATE TABLE people (
    id TEXT PRIMARY KEY,
    accountId TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    sources TEXT,
    expiresAt INTEGER,
    addedSeq INTEGER NOT NULL,
    removed INTEGER NOT NULL
  ) STRICT;

  -- Those that are open.
  CREATE TABLE invitations (id TEXT PRIMARY KEY, seq INTEGER NOT NULL, json TEXT NOT NULL) STRICT;

  CREATE TABLE operations (
    id TEXT PRIMARY KEY,
    personId TEXT,
    tool TEXT,
    source TEXT,
    access TEXT,
    status TEXT NOT NULL,
    code TEXT,
    reason TEXT,
    idempotencyKey TEXT,
    recoveries INTEGER NOT NULL DEFAULT 0,
    startedAt TEXT NOT NULL,
    startedSeq INTEGER NOT NULL,
    endedAt TEXT,
    endedSeq INTEGER
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX operations_by_person ON operations (personId, id);
  CREATE INDEX operations_unusual ON operations (status, id) WHERE status <> 'succeeded';
  CREATE UNIQUE INDEX operations_by_key ON operations (personId, idempotencyKey) WHERE idempotencyKey IS NOT NULL;

  -- Calls that repeated an operation under its idempotency key.
  CREATE TABLE operation_repeats (id TEXT PRIMARY KEY, operationId TEXT NOT NULL) STRICT, WITHOUT ROWID;

  -- How many operations each person began, by the hour of their ids. The person is '' where none acted.
  CREATE TABLE operations_by_hour (
    startsAt INTEGER NOT NULL,
    personId TEXT NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (startsAt, personId)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE record_domains (domain TEXT PRIMARY KEY, createdAt TEXT NOT NULL, documents INTEGER NOT NULL) STRICT;

  -- The documents that exist now, each under the seq of the entry that made its revision.
  CREATE TABLE record_documents (
    seq INTEGER PRIMARY KEY,
    domain TEXT NOT NULL,
    key TEXT NOT NULL,
    revision INTEGER NOT NULL,
    updatedAt TEXT NOT NULL,
    updatedBy TEXT,
    value TEXT NOT NULL,
    UNIQUE (domain, key)
  ) STRICT;
  CREATE VIRTUAL TABLE record_words USING fts5 (
    words, content = '', contentless_delete = 1, tokenize = "unicode61 remove_diacritics 2 categories 'L* N* M* Co'"
  );
  CREATE TABLE record_revisions (
    domain TEXT,
    key TEXT,
    revision INTEGER,
    seq INTEGER NOT NULL,
    PRIMARY KEY (domain, key, revision)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE steps (
    operationId TEXT NOT NULL,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    seq INTEGER NOT NULL,
    PRIMARY KEY (operationId, position)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE usage (
    seq INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    personId TEXT,
    operationId TEXT,
    step TEXT,
    domain TEXT,
    provider TEXT NOT NULL,
    model TEXT,
    inputTokens INTEGER NOT NULL,
    outputTokens INTEGER NOT NULL,
    cost REAL NOT NULL,
    currency TEXT NOT NULL
  ) STRICT;
  CREATE INDEX usage_between_steps ON usage (operationId) WHERE step IS NULL;

  CREATE TABLE admin_accesses (id TEXT, status TEXT, PRIMARY KEY (id, status)) STRICT, WITHOUT ROWID;

  -- Side tables
  CREATE TABLE contacts (person_id TEXT PRIMARY KEY, email TEXT NOT NULL UNIQUE COLLATE NOCASE) STRICT;

  -- Invitations that have ended, until the gateway has been told.
  CREATE TABLE unreported_invitations (id TEXT PRIMARY KEY) STRICT;

  -- Notices for the webhook, until it has been told or given up on.
  CREATE TABLE unsent_notices (seq INTEGER PRIMARY KEY, json TEXT NOT NULL) STRICT;

  -- Secrets that sources use. The holder is a person's id, or '' for the instance.
  CREATE TABLE credentials (
    holder TEXT,
    name TEXT,
    value TEXT NOT NULL,
    setAt TEXT NOT NULL,
    PRIMARY KEY (holder, name)
  ) STRICT, WITHOUT ROWID;

  -- What the agent remembers between runs for its own sake, such as each source's last list of tools.
  CREATE TABLE notes (name TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT;
  `,
];
