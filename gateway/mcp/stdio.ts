import { randomUUID } from 'node:crypto';
import type { Readable, Writable } from 'node:stream';
import type { JSONRPCMessage } from '@modelcontextprotocol/server';
import { stringifyExact } from '../../contracts/exact-json.ts';
import { idAtEdge } from '../../contracts/json-text.ts';
import type { Limits } from '../../contracts/limits.ts';
import { readLines } from '../../relay/lines.ts';
import type { Exchange, Peer } from './exchange.ts';
import type { McpFront } from './front.ts';
import { classify, type Introduction, introductionOf, isRequest, parseJson, Rejection, tooLarge } from './inbound.ts';
import type { InstancePort } from './port.ts';

export interface StdioOptions {
  front: McpFront;
  /** The port of this connection's person, for a client of this name. */
  portFor: (client: string) => InstancePort;
  input: Readable;
  output: Writable;
  limits: Limits;
}

/** Serves one local client. Resolves when its input has ended and its requests have been answered. */
export function serveStdio({ front, portFor, input, output, limits }: StdioOptions): Promise<void> {
  const session = randomUUID();
  let finish = (): void => {};
  let initialized: Introduction = { name: '' };
  let unanswered = 0;
  const listeners = new Map<unknown, Exchange>();

  const write = (message: unknown): void => void output.write(`${stringifyExact(message)}\n`);
  const finishIfDone = (): void => (input.readableEnded && unanswered === 0 ? finish() : undefined);

  function receive(message: JSONRPCMessage, era: Peer['era'], respond: (response?: JSONRPCMessage) => void): void {
    if (isRequest(message) && message.method === 'initialize') initialized = introductionOf(message, 'legacy');
    const { name, capabilities, logLevel } = era === 'modern' ? introductionOf(message, era) : initialized;
    const peer: Peer = { port: portFor(name), era, client: { session, capabilities, logLevel } };
    if (isRequest(message)) {
      const exchange = front.serve(message, peer, { send: write, finish: respond });
      if (exchange.listening) listeners.set(message.id, exchange);
    } else if ('method' in message && message.method === 'notifications/initialized') {
      if (!listeners.has(session)) listeners.set(session, front.listen(peer, { send: write, finish: () => {} }));
    } else {
      const cancelled =
        'method' in message && message.method === 'notifications/cancelled' ? message.params?.requestId : undefined;
      listeners.get(cancelled)?.withdraw();
      if (!listeners.delete(cancelled)) front.accept(message, peer);
    }
  }

  function onLine(line: string): void {
    if (line.trim() === '') return;
    const parsed = parseJson(line, limits.jsonDepth);
    if (parsed instanceof Rejection) return write(parsed.response());
    const classified = classify(parsed.body);
    if (classified instanceof Rejection) return write(classified.response(parsed.body));
    const responses: JSONRPCMessage[] = [];
    let awaited = classified.messages.filter(isRequest).length;
    unanswered += awaited;
    const respond = (response?: JSONRPCMessage): void => {
      if (response) responses.push(response);
      if (--awaited === 0 && responses.length > 0) write(Array.isArray(parsed.body) ? responses : responses[0]);
      unanswered--;
      finishIfDone();
    };
    for (const message of classified.messages) receive(message, classified.era, respond);
  }

  readLines(input, {
    maxBytes: limits.requestBytes,
    onLine,
    onOverlong: (head, tail) => write(tooLarge(limits.requestBytes).response({ id: idAtEdge(head, tail) })),
  });
  input.once('end', () => {
    for (const listener of listeners.values()) listener.withdraw();
    finishIfDone();
  });
  return new Promise((resolve) => (finish = resolve));
}
