import { setTimeout as sleep } from 'node:timers/promises';
import { EventSource, type FetchLike } from 'eventsource';
import { Response } from 'undici';
import { describeError, Failure } from '../../contracts/failure.ts';
import { AGENT_PATHS, Drain, Hello } from '../../contracts/frames.ts';
import { type Credentials, readRefusal } from './credentials.ts';

/** A gateway says hello at once, so a stream that stays empty for this long is held up on the way. */
export const HELLO_WAIT_MS = 6000;

/** A request for a batch is made again after these pauses, since it may have met a replica that is going. */
const BATCH_RETRY_PAUSES_MS = [50, 250];

/** Why a stream ended. */
export interface Ending {
  cause: string;
  /** Set when the gateway itself said no, or the way to it is unsafe, so that trying again soon would not help. */
  refused?: boolean;
  /** Set when the gateway said when to come back. */
  reconnectInMs?: number;
}

export interface DownlinkOptions {
  credentials: Credentials;
  resuming: boolean;
  /** Ask the gateway to end each response after a batch. */
  batched: boolean;
  deadMs: number;
  signal: AbortSignal;
  onHello: (hello: Hello) => void;
  onPacket: (packet: string) => void;
}

/**
 * Holds one SSE stream until it ends. EventSource's own retries have no jitter, stop for good at a 502 and never
 * notice silence, so it is closed at the first sign of trouble and its supervisor decides what comes next.
 */
export function holdDownlink(options: DownlinkOptions): Promise<Ending> {
  const { credentials, signal, onHello, onPacket } = options;
  return new Promise((resolve) => {
    let silence = setTimeout(() => end({ cause: 'The gateway did not say hello.' }), HELLO_WAIT_MS);
    const stop = (): void => end({ cause: String(signal.reason), reconnectInMs: 0 });
    const end = (ending: Ending): void => {
      clearTimeout(silence);
      signal.removeEventListener('abort', stop);
      source.close();
      resolve(ending);
    };
    const url = credentials.url(AGENT_PATHS.channel + (options.batched ? '?batch=first' : ''));
    const source = new EventSource(url, { fetch: provingFetch(options, end) });
    const on = (name: string, handle: (data: string) => void): void =>
      source.addEventListener(name, (event) => {
        silence.refresh();
        try {
          handle(String(event.data));
        } catch (error) {
          end({ cause: `A "${name}" event could not be handled: ${describeError(error)}` });
        }
      });

    on('hello', (data) => {
      const hello = Hello.parse(JSON.parse(data));
      clearTimeout(silence);
      const deadMs = Math.max(options.deadMs, 2 * hello.heartbeatMs);
      silence = setTimeout(() => end({ cause: `The channel was silent for ${deadMs / 1000} s.` }), deadMs);
      credentials.learn(hello.epoch);
      onHello(hello);
    });
    on('message', (data) => data.split('\n').forEach(onPacket));
    on('heartbeat', () => {});
    on('drain', (data) => end({ cause: 'The replica is shutting down.', ...Drain.parse(JSON.parse(data)) }));
    source.addEventListener('error', (event) =>
      // EventSource sets its retry timer after this event, and only closing it afterwards clears that.
      queueMicrotask(() => end({ cause: event.message ?? 'The connection closed.' })),
    );
    signal.addEventListener('abort', stop);
  });
}

/** The batches of a channel, as the one stream that they are. */
async function* batchesAfter(
  first: Response,
  credentials: Credentials,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const url = credentials.url(`${AGENT_PATHS.channel}?batch=next`);
  async function next(pausesMs: number[]): Promise<Response> {
    const asked = credentials.fetch(url, {
      headers: { authorization: `Bearer ${await credentials.sendProof()}` },
      signal,
    });
    const [pauseMs, ...later] = pausesMs;
    const response = await (pauseMs === undefined ? asked : asked.catch(() => undefined));
    if (response && (response.status < 500 || pauseMs === undefined)) return response;
    await response?.body?.cancel();
    await sleep(pauseMs, undefined, { signal });
    return next(later);
  }
  let response = first;
  for (; response.status === 200; response = await next(BATCH_RETRY_PAUSES_MS))
    yield new Uint8Array(await response.arrayBuffer());
  await response.body?.cancel();
}

function provingFetch({ credentials, resuming, batched }: DownlinkOptions, end: (ending: Ending) => void): FetchLike {
  return async (url, init) => {
    for (let challenged = false; ; challenged = true) {
      const authorization = `Bearer ${await credentials.prove('postern:connect', resuming)}`;
      const response = await credentials
        .fetch(new URL(url), {
          headers: { ...init.headers, authorization },
          signal: init.signal as AbortSignal,
        })
        .catch((error: unknown) => {
          if (error instanceof Failure) end({ cause: error.message, refused: true });
          throw error;
        });
      if (response.ok && !batched) return response;
      if (response.ok)
        return new Response(batchesAfter(response, credentials, init.signal as AbortSignal), {
          headers: response.headers,
        });
      const refusal = readRefusal(await response.text());
      if (refusal?.epoch !== undefined) credentials.learn(refusal.epoch);
      else if (refusal) end({ cause: refusal.refused, refused: true });
      if (challenged || refusal?.epoch === undefined) return response;
    }
  };
}
