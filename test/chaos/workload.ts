import { setTimeout as sleep } from 'node:timers/promises';
import { isOpen, type Status } from '../../contracts/statuses.ts';
import { call, type Seat } from './client.ts';
import { type Dice, pick } from './dice.ts';
import { type Answer, keyInSummary, type Write } from './history.ts';
import type { Stage } from './stage.ts';

const CALLERS_PER_INSTANCE = 16;
const FORBIDDEN_SHARE = 0.02;
const REPEATED_SHARE = 0.1;

/** After bad news a caller waits this long, or an outage would use up the run's calls. */
const BACK_OFF_MS = 400;
const MAX_TRIES = 8;

/** Once the faults are over, the fleet has this long to answer a question. */
const PATIENCE_MS = 60_000;

function tour(rounds: number, pauseMs: number) {
  const parts = Array.from({ length: rounds }, (_, round) => [`send ${round}`, `record ${round}`]).flat();
  return { tool: 'module_tour', args: { rounds, pauseMs }, parts };
}

const KINDS = [
  { kind: 'wrapped', percent: 47, tool: 'wrapped_mark', args: {}, parts: ['mark'] },
  { kind: 'record', percent: 42, tool: 'record_put', args: { domain: 'chaos', value: 1 }, parts: ['record'] },
  { kind: 'steps', percent: 10, ...tour(2, 0) },
  // Outlasts the hand-off, and is cancelled by its handle.
  { kind: 'cancel', percent: 1, ...tour(6, 150) },
];
const DECK = KINDS.flatMap((kind) => Array.from({ length: kind.percent }, () => kind));
const VIEWERS_DECK = DECK.filter(({ kind }) => kind !== 'wrapped');

/** The callers of a run. They behave as the docs tell a client to, and write down all that they are told. */
export class Workload {
  readonly history: Write[] = [];
  /** Writes sent, repeats included. Lookups and cancels are not counted. */
  calls = 0;
  readonly #stage: Stage;
  readonly #dice: Dice;
  readonly #writesBySeat = new Map<Seat, Write[]>();

  constructor(stage: Stage, dice: Dice) {
    this.#stage = stage;
    this.#dice = dice;
    for (const seat of stage.tenants.flatMap(({ seats }) => seats)) this.#writesBySeat.set(seat, []);
  }

  /** Waits until every instance serves, and makes the domain that the writes go to. */
  async prepare(): Promise<void> {
    for (const { seats } of this.#stage.tenants) {
      for (const seat of seats) await this.#insist(seat, 'whoami', {});
      await this.#insist(pick(seats, 0), 'domain_create', { domain: 'chaos' });
    }
  }

  /** Each instance has callers of its own, so that one that is down does not idle the others. */
  async drive(goOn: () => boolean): Promise<void> {
    const callers = this.#stage.tenants.flatMap(({ instance, seats }) => {
      let made = 0;
      return Array.from({ length: CALLERS_PER_INSTANCE }, async () => {
        while (goOn()) await this.#write(`${instance.name}-${made++}`, seats);
      });
    });
    await Promise.all(callers);
  }

  /** Asks how every write ended whose caller was not told at once. */
  async settle(): Promise<void> {
    const settling = [...this.#writesBySeat].map(async ([seat, writes]) => {
      const unsure = writes.filter(({ answers }) => answers.some(isUnsure));
      const listed = await this.#list(seat);
      for (const write of unsure) {
        const handles = write.answers.filter(isUnsure).flatMap(({ operationId }) => operationId ?? []);
        for (const operationId of new Set([...handles, ...(listed.get(write.key) ?? [])])) {
          const { status } = await this.#insist(seat, 'op_status', { operationId, waitSeconds: 20 });
          write.reports.push({ operationId, status: status as Status });
        }
      }
    });
    await Promise.all(settling);
  }

  async #write(key: string, seats: Seat[]): Promise<void> {
    const roll = (question: string) => this.#dice(`${key} ${question}`);
    const allowed = roll('allowed') >= FORBIDDEN_SHARE;
    const seat = pick(
      seats.filter(({ mayWrite }) => mayWrite === allowed),
      roll('seat'),
    );
    const { kind, tool, args, parts } = pick(allowed ? DECK : VIEWERS_DECK, roll('kind'));
    const { instance, person } = seat;
    const write: Write = { key, kind, instance, person, allowed, parts, answers: [], reports: [] };
    this.history.push(write);
    this.#writesBySeat.get(seat)?.push(write);

    const repeated = allowed && roll('repeated') < REPEATED_SHARE;
    const send = async (): Promise<Answer> => {
      this.calls++;
      const answer = await call(this.#stage.pool, seat, tool, { key, ...args }, repeated ? key : undefined);
      write.answers.push(answer);
      if (allowed && (answer.status === 'refused' || answer.status === 'unknown')) await sleep(BACK_OFF_MS);
      return answer;
    };
    let [last] = await Promise.all([send(), repeated && roll('at once') < 0.5 && send()]);
    if (repeated) {
      do last = await send();
      while (last.status === 'unknown' && write.answers.length < MAX_TRIES);
    }
    if (isUnsure(last) && last.operationId) await this.#follow(seat, write, last.operationId);
  }

  /** Asks while the fault may still be on, and a copy of the call still on its way. */
  async #follow(seat: Seat, write: Write, operationId: string): Promise<void> {
    let cancelling = write.kind === 'cancel';
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const { value } = await (cancelling
        ? call(this.#stage.pool, seat, 'op_cancel', { operationId })
        : call(this.#stage.pool, seat, 'op_status', { operationId, waitSeconds: 2 }));
      if (!value) {
        await sleep(BACK_OFF_MS);
        continue;
      }
      const status = value.status as Status;
      write.reports.push({ operationId, status, cancelling });
      if (!isOpen(status)) return;
      cancelling = false;
    }
  }

  /** The ids of a person's operations by key: how a caller who got no answer at all finds them. */
  async #list(seat: Seat): Promise<Map<string | undefined, string[]>> {
    const ids = new Map<string | undefined, string[]>();
    let cursor: unknown;
    do {
      const page = await this.#insist(seat, 'op_list', { mine: true, limit: 200, cursor });
      for (const { operationId, summary } of page.operations as { operationId: string; summary?: string }[]) {
        const key = keyInSummary(summary);
        if (key) ids.set(key, [...(ids.get(key) ?? []), operationId]);
      }
      cursor = page.nextCursor;
    } while (cursor);
    return ids;
  }

  async #insist(seat: Seat, tool: string, args: object): Promise<Record<string, unknown>> {
    const deadline = performance.now() + PATIENCE_MS;
    for (;;) {
      const answer = await call(this.#stage.pool, seat, tool, args, tool === 'domain_create' ? tool : undefined);
      if (answer.value) return answer.value;
      if (performance.now() > deadline) {
        throw new Error(`With no fault on, ${tool} at ${seat.instance} still gets ${JSON.stringify(answer)}.`);
      }
      await sleep(BACK_OFF_MS);
    }
  }
}

function isUnsure({ status }: Answer): boolean {
  return status === 'unknown' || status === 'running';
}
