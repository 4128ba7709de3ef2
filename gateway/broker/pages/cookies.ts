import { parse, serialize } from 'cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';

/** A cookie that scripts cannot read and other sites' forms do not carry. Over HTTPS no sibling host can plant it. */
export class Cookie {
  readonly #name: string;
  readonly #siteUrl: () => string;

  constructor(name: string, siteUrl: () => string) {
    this.#name = name;
    this.#siteUrl = siteUrl;
  }

  read(request: FastifyRequest): string | undefined {
    return parse(request.headers.cookie ?? '')[this.#fullName];
  }

  /** Without `maxAge`, in seconds, it lasts until the browser closes. */
  write(reply: FastifyReply, value: string, maxAge?: number): void {
    const attributes = { path: '/', httpOnly: true, sameSite: 'lax', secure: this.#secure } as const;
    reply.header(
      'set-cookie',
      serialize(this.#fullName, value, { ...attributes, ...(maxAge !== undefined && { maxAge }) }),
    );
  }

  clear(reply: FastifyReply): void {
    this.write(reply, '', 0);
  }

  get #secure(): boolean {
    return this.#siteUrl().startsWith('https:');
  }

  get #fullName(): string {
    return this.#secure ? `__Host-${this.#name}` : this.#name;
  }
}
