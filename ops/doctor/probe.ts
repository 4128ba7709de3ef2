import { type Dispatcher, Pool } from 'undici';
import { Probe, PROBE_END, PROBE_PATH } from '../../contracts/probe.ts';
import { createDispatcher, guardedFetch } from '../../relay/http-client.ts';

const TIMEOUT_MS = 15_000;
const MAX_PROBE_LENGTH = 64 * 1024;

/** The agent's own HTTP client, with an eye on what it does about a proxy. */
export interface Way {
  dispatcher: Dispatcher;
  /** Set once a request has been sent to a proxy. `host` is without credentials. */
  proxy?: { host: string; reached: boolean };
}

/** Throws if a proxy variable is not a URL. */
export function openWay(): Way {
  const way: Way = {
    dispatcher: createDispatcher({
      clientFactory: (origin, options) =>
        new Pool(origin, options)
          .on('connect', ({ host }) => (way.proxy = { host, reached: true }))
          .on('connectionError', ({ host }) => (way.proxy = { host, reached: false })),
    }),
  };
  return way;
}

export interface Heard {
  status: number;
  /** Missing if something other than a gateway answered. */
  probe?: Probe | undefined;
  buffered: boolean;
}

/** Reads the first event of the gateway's probe stream. It sends no credential, so plain HTTP does no harm. */
export async function fetchProbe(gatewayUrl: string, dispatcher: Dispatcher): Promise<Heard> {
  const { status, body } = await guardedFetch(new URL(gatewayUrl + PROBE_PATH), {
    dispatcher,
    allowHttp: true,
    headers: { accept: 'text/event-stream' },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  let text = '';
  for await (const chunk of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    text += chunk;
    if (text.includes('\n\n') || text.length > MAX_PROBE_LENGTH) break;
  }
  return { status, probe: parseProbe(text), buffered: text.endsWith(PROBE_END) };
}

function parseProbe(text: string): Probe | undefined {
  try {
    return Probe.parse(JSON.parse(/^data: (.*)/.exec(text)?.[1] ?? ''));
  } catch {
    return undefined;
  }
}
