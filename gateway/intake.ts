import type { FastifyReply, FastifyRequest } from 'fastify';

/** A body this small costs about as much as its connection does, and never waits. */
const SMALL_BYTES = 16 * 1024;

/** One tenant's requests that may wait for room. */
const MAX_WAITING = 256;

interface Claim {
  bytes: number;
  proceed: () => void;
}

interface Share {
  granted: Set<Claim>;
  waiting: Set<Claim>;
}

/**
 * Bounds the bytes of request bodies that each tenant has in this process, from before a body is read until its
 * response ends. A body for which there is no room is left unread, so that TCP holds its sender back.
 */
export class Intake {
  readonly #shares = new Map<string, Share>();
  readonly #bodyBytes: number;
  readonly #shareBytes: number;

  /** A tenant has room for `bodies` of the largest size. */
  constructor(bodyBytes: number, bodies: number) {
    this.#bodyBytes = bodyBytes;
    this.#shareBytes = bodies * bodyBytes;
  }

  /** Calls `proceed` when the body may be read. Returns false, and never calls it, if too many are waiting. */
  enter(tenant: string, { headers, raw }: FastifyRequest, reply: FastifyReply, proceed: () => void): boolean {
    const unsized = headers['transfer-encoding'] !== undefined;
    const bytes = unsized ? this.#bodyBytes : Number(headers['content-length'] ?? 0);
    // One that is too large is refused unread.
    if (bytes <= SMALL_BYTES || bytes > this.#bodyBytes || raw.socket.destroyed) {
      proceed();
      return true;
    }
    const share = this.#shares.get(tenant) ?? { granted: new Set(), waiting: new Set() };
    if (share.waiting.size >= MAX_WAITING) return false;
    this.#shares.set(tenant, share);

    const claim = { bytes, proceed };
    reply.raw.once('close', () => {
      if (share.granted.delete(claim) || share.waiting.delete(claim)) this.#grant(tenant, share);
    });
    if (unsized) {
      let read = 0;
      // Listening for data any earlier would set the body flowing before its parser is there.
      raw.once('resume', () => raw.on('data', (chunk: Buffer | string) => (read += chunk.length)));
      raw.once('end', () => {
        claim.bytes = read;
        if (share.granted.has(claim)) this.#grant(tenant, share);
      });
    }
    share.waiting.add(claim);
    this.#grant(tenant, share);
    return true;
  }

  #grant(tenant: string, { granted, waiting }: Share): void {
    if (granted.size + waiting.size === 0) return void this.#shares.delete(tenant);
    let room = this.#shareBytes;
    for (const { bytes } of granted) room -= bytes;
    for (const claim of waiting) {
      room -= claim.bytes;
      if (room < 0) return;
      waiting.delete(claim);
      granted.add(claim);
      queueMicrotask(claim.proceed);
    }
  }
}
