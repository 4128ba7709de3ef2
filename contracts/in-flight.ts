/**
 * A map for what comes and goes with every call. When entries churn, V8 keeps replacing a `Map`'s table, and each
 * discarded table holds its values until the next full collection. Every finished call would then be copied to the old
 * heap, at a fifth of the agent's time. Here a table holds only boxes, which are emptied on removal.
 */
export class InFlight<Key, Value extends object> {
  readonly #boxes = new Map<Key, { value: Value | undefined }>();

  get size(): number {
    return this.#boxes.size;
  }

  get(key: Key): Value | undefined {
    return this.#boxes.get(key)?.value;
  }

  set(key: Key, value: Value): void {
    this.#boxes.set(key, { value });
  }

  delete(key: Key): void {
    const box = this.#boxes.get(key);
    if (box) box.value = undefined;
    this.#boxes.delete(key);
  }

  /** Oldest first. As with a `Map`, entries may be added and removed meanwhile. */
  *values(): IterableIterator<Value> {
    for (const { value } of this.#boxes.values()) if (value) yield value;
  }
}
