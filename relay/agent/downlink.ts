import { setTimeout as sleep } from 'node:timers/promises';
import { EventSource, type FetchLike, type FetchLikeResponse, type ReaderLike } from 'eventsource';
import type { Dispatcher } from 'undici';
import { neverConnected } from '../http-client.ts';
import { describeError, Failure } from '../../contracts/failure.ts';
import { AGENT_PATHS, Drain, Heartbeat, Hello } from '../../contracts/frames.ts';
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
  /** Set when no connection could be made. */
  unreached?: boolean;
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
  onHeartbeat: (heartbeat: Heartbeat) => void;
  onPacket: (packet: string) => void;
}

/**
 * Holds one SSE stream until it ends. EventSource's own retries have no jitter, stop for good at a 502 and never
 * notice silence, so it is closed at the first sign of trouble and its supervisor decides what comes next.
 */
export function holdDownlink(options: DownlinkOptions): Promise<Ending> {
  const { credentials, signal, onHello, onHeartbeat, onPacket } = options;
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
    on('heartbeat', (data) => onHeartbeat(Heartbeat.parse(JSON.parse(data))));
    on('drain', (data) => end({ cause: 'The replica is shutting down.', ...Drain.parse(JSON.parse(data)) }));
    source.addEventListener('error', (event) =>
      // EventSource sets its retry timer after this event, and only closing it afterwards clears that.
      queueMicrotask(() => end({ cause: event.message ?? 'The connection closed.' })),
    );
    signal.addEventListener('abort', stop);
  });
}

type Answer = Dispatcher.ResponseData;

/** The batches of a channel, as the one stream that they are. */
async function* batchesAfter(first: Answer, credentials: Credentials, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  const url = credentials.url(`${AGENT_PATHS.channel}?batch=next`);
  async function next(pausesMs: number[]): Promise<Answer> {
    const asked = credentials.get(url, {
      headers: { authorization: `Bearer ${await credentials.sendProof()}` },
      signal,
    });
    const [pauseMs, ...later] = pausesMs;
    const answer = await (pauseMs === undefined ? asked : asked.catch(() => undefined));
    if (answer && (answer.statusCode < 500 || pauseMs === undefined)) return answer;
    await answer?.body.dump();
    await sleep(pauseMs, undefined, { signal });
    return next(later);
  }
  let answer = first;
  for (; answer.statusCode === 200; answer = await next(BATCH_RETRY_PAUSES_MS)) yield await answer.body.bytes();
  await answer.body.dump();
}

/** As much of a `Response` as EventSource reads. Closing it aborts the request, so `cancel` has nothing left to do. */
function responseOf({ statusCode, headers }: Answer, chunks: AsyncIterable<unknown>): FetchLikeResponse {
  const iterator = chunks[Symbol.asyncIterator]();
  const reader = { read: () => iterator.next(), cancel: async () => {} } as ReaderLike;
  return {
    url: '',
    redirected: false,
    status: statusCode,
    headers: { get: (name) => headers[name]?.toString() ?? null },
    body: { getReader: () => reader },
  };
}

function provingFetch({ credentials, resuming, batched }: DownlinkOptions, end: (ending: Ending) => void): FetchLike {
  return async (url, init) => {
    const signal = init.signal as AbortSignal;
    for (let challenged = false; ; challenged = true) {
      const authorization = `Bearer ${await credentials.prove('postern:connect', resuming)}`;
      const headers = { ...init.headers, 'cache-control': 'no-cache', authorization };
      const answer = await credentials.get(new URL(url), { headers, signal }).catch((error: unknown) => {
        if (error instanceof Failure) end({ cause: error.message, refused: true });
        else if (neverConnected(error)) end({ cause: describeError(error), unreached: true });
        throw error;
      });
      // An abort fails a body that nobody is reading, as when a proxy answered with a page.
      answer.body.on('error', () => {});
      if (answer.statusCode === 200) {
        return responseOf(answer, batched ? batchesAfter(answer, credentials, signal) : answer.body);
      }
      const refusal = readRefusal(await answer.body.text());
      if (refusal?.epoch !== undefined) credentials.learn(refusal.epoch);
      else if (refusal) end({ cause: refusal.refused, refused: true });
      if (challenged || refusal?.epoch === undefined) return responseOf(answer, answer.body);
    }
  };
}
