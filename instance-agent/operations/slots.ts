/** Lets a bounded number of holders in, and the rest after them in order. */
export class Slots {
  readonly #waiting = new Set<() => void>();
  #free: number;

  constructor(count: number) {
    this.#free = count;
  }

  /** Takes a slot even if none is free, for a holder that is already inside. */
  seize(): void {
    this.#free--;
  }

  tryTake(): boolean {
    if (this.#free <= 0) return false;
    this.#free--;
    return true;
  }

  /** Resolves true with a slot, or false without one if the call is cancelled first. */
  take(call: { cancelled: string | undefined; onCancel(listener: () => void): () => void }): Promise<boolean> {
    if (call.cancelled !== undefined) return Promise.resolve(false);
    if (this.tryTake()) return Promise.resolve(true);
    return new Promise((resolve) => {
      const admit = (): void => {
        stopListening();
        resolve(true);
      };
      const stopListening = call.onCancel(() => {
        this.#waiting.delete(admit);
        resolve(false);
      });
      this.#waiting.add(admit);
    });
  }

  release(): void {
    const [next] = this.#waiting;
    if (this.#free >= 0 && next && this.#waiting.delete(next)) next();
    else this.#free++;
  }
}
