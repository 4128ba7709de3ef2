import type { McpServerConfig } from '../../config/schema.ts';
import { Slots } from '../../operations/slots.ts';
import type { Call } from '../source.ts';

/** By default a write holds up the next one for no longer than this, so that one long write does not stop a source. */
const TURN_MS = 2000;

/**
 * Makes the writes to one source take turns, across all its children. Most stdio servers assume one user, and read,
 * change and write their files without a lock.
 */
export class Turns {
  /** By the source's name, so that the children from before and after a reload share one. */
  readonly #turns = new Map<string, Slots>();

  /** Runs `work` in the call's turn. Returns nothing, and runs nothing, if the call is cancelled first. */
  async take<Value>(
    source: string,
    mode: McpServerConfig['writes'],
    call: Call,
    work: () => Promise<Value>,
  ): Promise<Value | undefined> {
    if (!call.writes || mode === 'parallel') return work();
    const turn = this.#turns.get(source) ?? new Slots(1);
    this.#turns.set(source, turn);
    if (!(await turn.take(call))) return undefined;
    let held = true;
    const pass = (): void => {
      if (held) turn.release();
      held = false;
    };
    const timer = mode === 'turns' ? setTimeout(pass, TURN_MS) : undefined;
    try {
      return await work();
    } finally {
      clearTimeout(timer);
      pass();
    }
  }
}
