import type { Logger } from 'pino';
import { KnownCode } from '../../contracts/admin-lane.ts';
import type { ChannelEvent } from '../../relay/hub/channels.ts';
import type { FleetStore, InstanceEvent } from './store.ts';

/** An instance keeps the beginnings and ends of this many channels. */
const KEPT_CHANNELS = 20;

/** A replica writes one batch this often, whatever happens to its agents. */
const WRITE_MS = 500;
const BATCH_ROWS = 1000;

/** Past this many unwritten events, new ones are dropped: history is a help, and no record. */
const MAX_UNWRITTEN = 50_000;

export interface RecentHistory {
  /** Newest first, as is `refusals`. */
  events: { event: string; cause?: string; at: string }[];
  refusals: { code: string; count: number; lastAt: string }[];
}

/** Each instance's recent connects, disconnect causes and refusal codes. Noting one costs no I/O. */
export class History {
  readonly #store: FleetStore;
  readonly #log: Logger;
  readonly #unwritten = new Map<string, InstanceEvent>();
  readonly #timer = setInterval(() => void (this.#writing ??= this.#writeBatch()), WRITE_MS).unref();
  #writing: Promise<void> | undefined;

  constructor(store: FleetStore, log: Logger) {
    this.#store = store;
    this.#log = log;
  }

  readonly noteChannel = ({ instanceId, epoch, cause }: ChannelEvent): void => {
    const kind = cause ? 'disconnected' : 'connected';
    this.#note({ instanceId, slot: `${kind} ${epoch % KEPT_CHANNELS}`, kind, code: cause ?? null });
  };

  readonly noteRefusal = (instanceId: string, given: string): void => {
    const code = KnownCode.parse(given);
    this.#note({ instanceId, slot: `refused ${code}`, kind: 'refused', code });
  };

  /** What other replicas have noted shows once they have written it. */
  async recent(instanceId: string): Promise<RecentHistory> {
    await this.#writing;
    await this.#write([...this.#unwritten].filter(([, event]) => event.instanceId === instanceId));
    const history: RecentHistory = { events: [], refusals: [] };
    for (const { kind, code, count, at: ms } of await this.#store.events(instanceId)) {
      const at = new Date(ms).toISOString();
      if (kind === 'refused') history.refusals.push({ code: String(code), count, lastAt: at });
      else history.events.push({ event: kind, ...(code && { cause: code }), at });
    }
    return history;
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#writing;
    while (this.#unwritten.size > 0) await this.#writeBatch();
  }

  #note(event: Omit<InstanceEvent, 'count' | 'at'>): void {
    const key = `${event.instanceId} ${event.slot}`;
    const earlier = this.#unwritten.get(key);
    if (!earlier && this.#unwritten.size >= MAX_UNWRITTEN) return;
    this.#unwritten.set(key, { ...event, count: (earlier?.count ?? 0) + 1, at: Date.now() });
  }

  async #writeBatch(): Promise<void> {
    await this.#write([...this.#unwritten].slice(0, BATCH_ROWS));
    this.#writing = undefined;
  }

  async #write(batch: [key: string, event: InstanceEvent][]): Promise<void> {
    if (batch.length === 0) return;
    for (const [key] of batch) this.#unwritten.delete(key);
    await this.#store
      .addEvents(batch.map(([, event]) => event))
      .catch((error: unknown) => this.#log.warn({ err: error }, 'Connection history could not be kept'));
  }
}
