import { cleanUp } from './scratch.ts';

/** Runs a check outside vitest, and exits with its verdict. However it ends, it leaves no process or folder. */
export async function runScript(limitMs: number, passes: () => Promise<boolean>): Promise<never> {
  const giveUp = (cause: string) => {
    console.error(cause);
    process.exit(1);
  };
  setTimeout(giveUp, limitMs, `The run has not ended within ${Math.round(limitMs / 1000)} s.`);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => giveUp(`Stopped by ${signal}.`));
  const passed = await passes();
  await cleanUp();
  process.exit(passed ? 0 : 1);
}
