import { setFlagsFromString } from 'node:v8';
import { destination, type Level, type Logger, pino } from 'pino';
import { errorFields, maskSecrets } from '../../contracts/logging.ts';
import type { CommonOptions } from '../cli/command.ts';
import { printable } from '../cli/output.ts';

export interface ServerOptions extends CommonOptions {
  logLevel: Level;
}

/** Logs go to stderr: as JSON lines, or as sentences where a person is watching. */
export function createLog({ logLevel: level, json }: ServerOptions): Logger {
  const options = { level, base: undefined, serializers: { err: errorFields }, hooks: { streamWrite: maskSecrets } };
  if (json || !process.stderr.isTTY) return pino(options, destination({ dest: 2, sync: true }));
  const write = (line: string): void => {
    const { msg, err, callId } = JSON.parse(line) as { msg: string; err?: { message: string }; callId?: string };
    const text = `${new Date().toLocaleTimeString()} ${msg}${err ? `: ${err.message}` : ''}${callId ? ` (${callId})` : ''}`;
    process.stderr.write(`${text.split('\n').map(printable).join('\n')}\n`);
  };
  return pino(options, { write });
}

/** For a server that has started. It shuts down in order on the first signal, and at once on a second. */
export function serveUntilSignal(close: () => Promise<void>, log: Logger): void {
  // After one burst V8 would take a call's objects for long-lived, and every later call would cost a quarter more.
  setFlagsFromString('--no-allocation-site-pretenuring');
  let signalledAt: number | undefined;
  const onSignal = (): void => {
    // `npm start` passes on the Ctrl-C that the terminal has already sent to this process.
    if (signalledAt !== undefined) return performance.now() - signalledAt > 500 ? process.exit(1) : undefined;
    signalledAt = performance.now();
    log.info('Shutting down');
    close().then(
      () => process.exit(0),
      (error: unknown) => {
        log.error({ err: error }, 'The shutdown failed');
        process.exit(1);
      },
    );
  };
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
}
