/* What stands between real agents and their gateways, on loopback. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type RequestListener, type ServerResponse } from 'node:http';
import { type AddressInfo, connect, type Server, type Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onCleanUp } from './scratch.ts';

/** The environment of a process whose clock is five hours ahead. */
export const WRONG_CLOCK = { NODE_OPTIONS: `--import=${new URL('../fixtures/wrong-clock.mjs', import.meta.url).href}` };

export async function portOf(server: Server): Promise<number> {
  onCleanUp(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

export type Deliver = (answer: IncomingMessage, response: ServerResponse) => unknown;
export const stream: Deliver = (answer, response) =>
  answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
export const held: Deliver = async (answer, response) =>
  response.writeHead(answer.statusCode ?? 502, answer.headers).end(await buffer(answer));

/** A round-robin balancer that takes no body over 1 MB. */
export function roundRobin(upstreams: string[], deliver = stream): RequestListener {
  let requests = 0;
  const pass = async (incoming: IncomingMessage, response: ServerResponse) => {
    const body = await buffer(incoming);
    if (body.length > 1_000_000) return response.writeHead(413).end();
    const { method, headers, url = '' } = incoming;
    const upstream = request(`${upstreams[requests++ % upstreams.length]}${url}`, { method, headers }).end(body);
    response.once('close', () => response.writableEnded || upstream.destroy());
    upstream.on('error', () => response.destroy());
    const [answer] = (await once(upstream, 'response')) as [IncomingMessage];
    return deliver(
      answer.on('error', () => response.destroy()),
      response,
    );
  };
  return (incoming, response) => void pass(incoming, response).catch(() => response.destroy());
}

/** A forward proxy whose every tunnel leads to `port`, whatever was `asked` for. */
export async function tunnelTo(port: number) {
  const asked = new Set<unknown>();
  const proxy = createServer().on('connect', ({ url }: IncomingMessage, socket: Socket) => {
    asked.add(url);
    const onward = connect(port, '127.0.0.1').on('error', () => socket.destroy());
    socket.on('error', () => onward.destroy()).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(onward).pipe(socket);
  });
  return { address: `http://127.0.0.1:${await portOf(proxy)}`, asked };
}
