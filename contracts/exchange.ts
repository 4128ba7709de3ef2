/*
 * What the gateway asks of two agents to move a snapshot between them. A snapshot is lines of text, one a document in
 * the order of their keys, each the JSON of `[key, revision, value]`. The gateway passes them on unread.
 */
import { z } from 'zod';
import { DomainName } from './record.ts';

/** The importing agent holds a whole snapshot in memory until it has checked the digest. */
export const MAX_SNAPSHOT_BYTES = 32 * 1024 * 1024;
export const MAX_SNAPSHOT_DOCUMENTS = 20_000;

/** A page is also one transaction of the import, so this bounds how long that holds up other calls. */
export const PAGE_DOCUMENTS = 250;

const Lines = z.array(z.string()).max(PAGE_DOCUMENTS);

/** A domain as it was after the journal's entry `seq`. `digest` is the SHA-256 of its lines, each with a newline. */
export const Snapshot = z.object({
  domain: DomainName,
  seq: z.int(),
  documents: z.int().min(1).max(MAX_SNAPSHOT_DOCUMENTS),
  bytes: z.int().max(MAX_SNAPSHOT_BYTES),
  digest: z.hash('sha256'),
});
export type Snapshot = z.infer<typeof Snapshot>;

/** Where an imported revision came from. */
export const Provenance = z.object({
  offerId: z.string(),
  offerer: z.object({ accountId: z.string(), name: z.string() }),
  instance: z.string(),
  domain: z.string(),
  seq: z.int(),
  digest: z.string(),
  /** The document's revision there. */
  revision: z.int(),
});
export type Provenance = z.infer<typeof Provenance>;

export const EXCHANGE_CALLS = {
  /** Journals an offer. `entrySeq` is its entry, by which its pages are asked for. */
  offer: {
    params: z.object({ offerId: z.string(), domain: DomainName, expiresAt: z.int() }),
    result: Snapshot.extend({ entrySeq: z.int() }),
  },
  /** Made as the offerer. `after` is the `last` of the page before, or empty. */
  read: {
    params: z.object({ offerId: z.string(), entrySeq: z.int(), after: z.string(), to: Provenance.shape.offerer }),
    result: z.object({ lines: Lines.min(1), last: z.string().max(512) }),
  },
  /** The importing agent keeps a page, and writes nothing. Each attempt has an id of its own. */
  stage: {
    params: z.object({ attempt: z.string(), index: z.int().min(0), lines: Lines }),
    result: z.object({}),
  },
  /** Checks what was staged against the digest, and then writes it. */
  import: {
    params: z.object({ attempt: z.string(), domain: DomainName, from: Provenance.omit({ revision: true }) }),
    result: z.looseObject({}),
  },
} as const;

export type ExchangeCall = keyof typeof EXCHANGE_CALLS;
export type ExchangeParams<Name extends ExchangeCall> = z.infer<(typeof EXCHANGE_CALLS)[Name]['params']>;
export type ExchangeResult<Name extends ExchangeCall> = z.infer<(typeof EXCHANGE_CALLS)[Name]['result']>;

export function exchangeMethod(name: ExchangeCall): string {
  return `postern/exchange/${name}`;
}
