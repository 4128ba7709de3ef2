import { setTimeout as sleep } from 'node:timers/promises';
import type { Server } from './postern.ts';

/** The environment of a server whose live memory is to be read. */
export const REPORTS_LIVE_MEMORY = {
  NODE_OPTIONS: `--expose-gc --import=${new URL('../fixtures/report-live.mjs', import.meta.url).href}`,
};

/** The heap and buffers in use after a full collection. */
export async function liveMib({ pid, stderr }: Server<unknown>): Promise<number> {
  const from = stderr().length;
  process.kill(pid, 'SIGUSR2');
  for (; ; await sleep(50)) {
    const bytes = /^live (\d+) bytes/m.exec(stderr().slice(from))?.[1];
    if (bytes) return Number(bytes) / 2 ** 20;
  }
}
