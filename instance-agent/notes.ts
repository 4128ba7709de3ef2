import type { Statement } from 'better-sqlite3';
import type { Journal } from '../journal/journal.ts';

/** Named JSON values that the agent keeps between runs. They are its own working state, so they are not journalled. */
export class Notes {
  readonly #read: Statement<[string], string>;
  readonly #write: Statement<[string, string]>;

  constructor({ db }: Journal) {
    this.#read = db.prepare<[string], string>('SELECT json FROM notes WHERE name = ?').pluck();
    this.#write = db.prepare('INSERT OR REPLACE INTO notes (name, json) VALUES (?, ?)');
  }

  get<Value>(name: string): Value | undefined {
    const json = this.#read.get(name);
    return json === undefined ? undefined : (JSON.parse(json) as Value);
  }

  /** Only inside a commit. */
  set(name: string, value: unknown): void {
    this.#write.run(name, JSON.stringify(value));
  }
}
