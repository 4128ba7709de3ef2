import { Counter, Histogram, Registry } from 'prom-client';
import type { Outcome } from '../../contracts/calls.ts';
import { METRICS, type MetricSpec, OTHER } from './names.ts';

const DURATION_BUCKETS_SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

type Table = typeof METRICS;
export type NameOf<Type extends MetricSpec['type']> = {
  [Name in keyof Table]: Table[Name]['type'] extends Type ? Name : never;
}[keyof Table];

/** Counts in plain numbers, since prom-client hashes the labels of every increment. */
class Tally {
  readonly #counts: Map<string, number>;

  constructor(values: readonly string[]) {
    this.#counts = new Map(values.map((value) => [value, 0]));
  }

  add(value: string): void {
    const known = this.#counts.has(value) ? value : OTHER;
    this.#counts.set(known, (this.#counts.get(known) ?? 0) + 1);
  }

  read(): Record<string, number> {
    return Object.fromEntries(this.#counts);
  }
}

/** What one replica counts as it works. */
export class Meters {
  readonly registry = new Registry();
  readonly refusals = this.#tally('postern_refusals_total');
  readonly httpErrors = this.#tally('postern_http_errors_total');
  readonly drops = { notification: 0, response: 0 };
  callsInFlight = 0;
  readonly #calls = this.#tally('postern_calls_total');
  readonly #doubts = this.#tally('postern_unknown_outcomes_total');
  readonly #duration = new Histogram({
    name: 'postern_call_duration_seconds',
    help: METRICS.postern_call_duration_seconds.help,
    buckets: DURATION_BUCKETS_SECONDS,
    registers: [this.registry],
  });

  callBegan(): void {
    this.callsInFlight++;
  }

  callEnded(outcome: Outcome, ms: number): void {
    this.callsInFlight--;
    this.#duration.observe(ms / 1000);
    this.#calls.add(outcome.status);
    if (outcome.status === 'refused') this.refusals.add(outcome.code);
    if (outcome.status === 'unknown') this.#doubts.add(outcome.code);
  }

  /** Publishes counts that are kept elsewhere. Every series exists from the start, so that its first rise shows. */
  counter(name: NameOf<'counter'>, read: () => Readonly<Record<string, number>>): void {
    const { help, label } = METRICS[name];
    const counter = new Counter({
      name,
      help,
      labelNames: [label.name],
      registers: [],
      collect() {
        const counts = read();
        this.reset();
        for (const value of label.values) this.inc({ [label.name]: value }, counts[value] ?? 0);
      },
    });
    this.registry.registerMetric(counter);
  }

  #tally(name: NameOf<'counter'>): Tally {
    const tally = new Tally(METRICS[name].label.values);
    this.counter(name, () => tally.read());
    return tally;
  }
}
