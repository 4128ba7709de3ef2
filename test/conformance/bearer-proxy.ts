import { request } from 'node:http';
import { pipeline } from 'node:stream';
import { listenOnLoopback } from './loopback.ts';

/**
 * The suite cannot send a token, so this adds one, and returns the URL to use in place of `endpoint`. Every other header
 * passes as it came: the suite checks what the gateway makes of `Host` and `Origin`.
 */
export async function startBearerProxy(endpoint: string, token: string): Promise<string> {
  const { hostname, port, pathname } = new URL(endpoint);
  const origin = await listenOnLoopback((incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, 'Authorization', `Bearer ${token}`];
    const onward = request({ hostname, port, method: incoming.method, path: incoming.url, headers }, (response) => {
      outgoing.writeHead(response.statusCode ?? 502, response.rawHeaders).flushHeaders();
      pipeline(response, outgoing, () => {});
    });
    onward.on('error', (error) => outgoing.destroy(error));
    // Hanging up is how a 2026-07-28 client cancels.
    outgoing.on('close', () => onward.destroy());
    incoming.pipe(onward);
  });
  return origin + pathname;
}
