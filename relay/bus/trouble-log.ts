import type { Logger } from 'pino';

/** A fault that lasts is logged this often. */
const REPEAT_MS = 10_000;

/** Returns a function that warns of a fault which may strike thousands of times a second, without flooding the log. */
export function troubleLog(log: Logger, message: string, onFault?: () => unknown): (cause: string) => void {
  let times = 0;
  let quietUntil = 0;
  return (cause) => {
    times++;
    onFault?.();
    if (performance.now() < quietUntil) return;
    quietUntil = performance.now() + REPEAT_MS;
    log.warn({ cause, timesSinceStart: times }, message);
  };
}
