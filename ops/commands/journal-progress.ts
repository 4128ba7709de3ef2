import { SingleBar } from 'cli-progress';
import type { OnProgress } from '../../journal/verify.ts';

/** Runs `work` under a progress bar, which shows only if stderr is a terminal and is gone when the work ends. */
export async function withProgress<Value>(
  label: string,
  work: (onProgress: OnProgress) => Value | Promise<Value>,
  unit = 'entries',
): Promise<Value> {
  const format = `${label} [{bar}] {percentage}%  {value} of {total} ${unit}`;
  // With `linewrap` the bar leaves the terminal's modes alone, so Ctrl-C has nothing to undo.
  const bar = new SingleBar({ format, barsize: 24, clearOnComplete: true, linewrap: true });
  try {
    return await work((done, total) => (bar.isActive ? bar.update(done) : bar.start(total, done)));
  } finally {
    bar.stop();
  }
}
