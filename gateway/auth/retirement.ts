import type { GatewayStore } from '../store/store.ts';
import type { SigningKey } from '../store/keys.ts';

const LOOK_MS = 500;

/** Calls back when an assertion key has been deleted before its time, which is how a compromised one is retired. */
export function watchRetirement(store: GatewayStore, onRetired: () => void): { stop(): void } {
  let known: SigningKey[] = [];
  async function look(): Promise<void> {
    const keys = await store.keys.list('assertion');
    const gone = known.filter(({ kid }) => !keys.some((key) => key.kid === kid));
    known = keys;
    if (gone.some(({ verifiesUntil }) => (verifiesUntil ?? Infinity) > Date.now())) onRetired();
  }
  // While the store is down, no key can be retired.
  const lookQuietly = (): void => void look().catch(() => {});
  lookQuietly();
  const timer = setInterval(lookQuietly, LOOK_MS);
  return { stop: () => clearInterval(timer) };
}
