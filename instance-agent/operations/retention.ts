import { setTimeout as sleep } from 'node:timers/promises';
import type { Statement } from 'better-sqlite3';
import type { Logger } from 'pino';
import type { Rule } from '../../contracts/access.ts';
import type { Limits } from '../../contracts/limits.ts';
import type { Instance } from '../instance.ts';

/** Payloads can outlast a limit by this long. Retention times that are shorter still are swept more often. */
const SWEEP_MS = 60_000;
const MIN_SWEEP_MS = 1000;

/** One transaction looks at this many payloads, and stops once it has erased this much. Calls are served in between. */
const BATCH_ROWS = 256;
const BATCH_BYTES = 8 * 1024 * 1024;

export type RetentionLimits = Pick<Limits, 'writeRetentionMs' | 'readRetentionMs' | 'retentionBytes'>;

interface Payload {
  seq: number;
  bytes: number;
  access: Rule['access'] | null;
  endedAt: string | null;
}

/** Erases the arguments and results of ended operations once they are too old or too many. Their entries stay. */
export class Retention {
  readonly #instance: Instance;
  readonly #limits: RetentionLimits;
  readonly #between: Statement<[number, number], Payload>;
  readonly #total: Statement<[], number>;
  readonly #delete: Statement<[number]>;
  /** Whether the write-ahead log may still hold something deleted. An earlier run may have left it so. */
  #lingering = true;

  constructor(instance: Instance, limits: RetentionLimits) {
    const { db } = instance.journal;
    this.#instance = instance;
    this.#limits = limits;
    this.#between = db.prepare(`
      SELECT seq, octet_length(json) AS bytes, access, endedAt FROM payloads CROSS JOIN operations ON id = operationId
      WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT ${BATCH_ROWS}`);
    this.#total = db.prepare<[], number>('SELECT bytes FROM payloads_total').pluck();
    this.#delete = db.prepare('DELETE FROM payloads WHERE seq = ?');
  }

  async sweep(now = Date.now()): Promise<void> {
    await this.#expire('read', now - this.#limits.readRetentionMs);
    await this.#expire('write', now - this.#limits.writeRetentionMs);
    await this.#trim();
    if (this.#lingering) this.#lingering = !this.#instance.journal.emptyWriteAheadLog();
  }

  /** A note remembers up to where this kind is gone, so that payloads of the other kind are passed only once. */
  async #expire(access: Rule['access'], endedBeforeMs: number): Promise<void> {
    const { journal, notes } = this.#instance;
    const cutoff = new Date(Math.max(0, endedBeforeMs));
    const endedBy = cutoff.toISOString();
    const note = `retention.${access}`;
    let clearedUpTo = notes.get<number>(note) ?? 0;
    let keptOne = false;
    const remembered = clearedUpTo;
    await this.#walk(clearedUpTo, journal.reader.lastSeqAt(cutoff), (payload) => {
      const due = payload.endedAt !== null && payload.endedAt <= endedBy;
      keptOne ||= payload.access === access && !due;
      if (!keptOne) clearedUpTo = payload.seq;
      return payload.access === access && due ? 'erase' : 'keep';
    });
    if (clearedUpTo > remembered) await journal.commit(() => notes.set(note, clearedUpTo));
  }

  async #trim(): Promise<void> {
    const fits = () => (this.#total.get() ?? 0) <= this.#limits.retentionBytes;
    if (fits()) return;
    await this.#walk(0, Infinity, ({ endedAt }) => (fits() ? 'stop' : endedAt === null ? 'keep' : 'erase'));
  }

  /** Goes through the payloads past `afterSeq`, oldest first. */
  async #walk(
    afterSeq: number,
    lastSeq: number,
    judge: (payload: Payload) => 'erase' | 'keep' | 'stop',
  ): Promise<void> {
    const batchAfter = (seq: number): number => {
      let reached = lastSeq;
      let erasedBytes = 0;
      for (const payload of this.#between.all(seq, lastSeq)) {
        if (erasedBytes >= BATCH_BYTES) break;
        const verdict = judge(payload);
        if (verdict === 'stop') return lastSeq;
        reached = payload.seq;
        if (verdict === 'keep') continue;
        this.#delete.run(payload.seq);
        this.#lingering = true;
        erasedBytes += payload.bytes;
      }
      return reached;
    };
    let seq = afterSeq;
    while (seq < lastSeq) seq = await this.#instance.journal.commit(() => batchAfter(seq));
  }
}

/** Sweeps now and then, starting one period from now. */
export function startRetention(instance: Instance, limits: RetentionLimits, log: Logger): { stop(): void } {
  const retention = new Retention(instance, limits);
  const periodMs = Math.max(MIN_SWEEP_MS, Math.min(SWEEP_MS, limits.readRetentionMs, limits.writeRetentionMs));
  let stopped = false;
  // The journal may be closed under a sweep, whether or not `stop` came first.
  const active = () => !stopped && instance.journal.db.open;
  const sweepInTurn = async (): Promise<void> => {
    while (active()) {
      await sleep(periodMs, undefined, { ref: false });
      try {
        if (active()) await retention.sweep();
      } catch (error) {
        if (active()) log.warn({ err: error }, 'Old arguments and results could not be erased. It will be tried again');
      }
    }
  };
  void sweepInTurn();
  return { stop: () => void (stopped = true) };
}
