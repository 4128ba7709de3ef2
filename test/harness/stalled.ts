/* Clients that stop half way, on a plain socket. */
import { connect, type Socket } from 'node:net';
import { onCleanUp } from './scratch.ts';

/** Sends a POST, less its last `withheld` bytes, and reads nothing of the response. */
export function stalledPost(url: string, token: string, body: Buffer, withheld = 0): Socket {
  const { hostname, port, pathname } = new URL(url);
  const socket = connect(Number(port), hostname).pause();
  socket.on('error', () => {});
  onCleanUp(() => void socket.destroy());
  const headers = [
    `authorization: Bearer ${token}`,
    'content-type: application/json',
    `content-length: ${body.length}`,
  ];
  socket.write([`POST ${pathname} HTTP/1.1`, `host: ${hostname}`, ...headers, '', ''].join('\r\n'));
  socket.write(body.subarray(0, body.length - withheld));
  return socket;
}

export function callBody(name: string, args: object): Buffer {
  return Buffer.from(
    JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } }),
  );
}
