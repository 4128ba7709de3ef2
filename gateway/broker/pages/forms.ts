import { createHash, randomBytes } from 'node:crypto';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { Cookie } from './cookies.ts';
import { html, type Html } from './html.ts';
import { sendPage } from './page.ts';

const FORM_BYTES = 64 * 1024;
const CSRF_FIELD = 'csrf';

/** The fields that were posted to a route under `Forms.accept`. */
export function formOf(request: FastifyRequest): URLSearchParams {
  return request.body instanceof URLSearchParams ? request.body : new URLSearchParams();
}

/** Takes only forms that this site showed to this browser: each repeats a value that is derived from a cookie. */
export class Forms {
  readonly #cookie: Cookie;

  constructor(siteUrl: () => string) {
    this.#cookie = new Cookie('postern-forms', siteUrl);
  }

  /** The hidden field that every form needs. Call it once a page, and use the result in each of its forms. */
  csrfField(request: FastifyRequest, reply: FastifyReply): Html {
    let secret = this.#cookie.read(request);
    if (!secret) this.#cookie.write(reply, (secret = randomBytes(32).toString('base64url')));
    return html`<input type="hidden" name="${CSRF_FIELD}" value="${digest(secret)}" />`;
  }

  /** Makes every POST route of this plugin take forms only, and refuse a forged one before its handler runs. */
  accept(app: FastifyInstance): void {
    app.removeAllContentTypeParsers();
    app.addContentTypeParser(
      'application/x-www-form-urlencoded',
      { parseAs: 'string', bodyLimit: FORM_BYTES },
      (_, text, done) => done(null, new URLSearchParams(String(text))),
    );
    app.addHook('preHandler', async (request, reply) => {
      if (request.method !== 'POST' || this.isGenuine(request)) return undefined;
      return sendPage(reply, {
        status: 403,
        title: 'This form was not accepted',
        body: html`<p>
          It came from another site, or your browser did not keep this site's cookie. Nothing has changed. Go back,
          reload the page and try again.
        </p>`,
      });
    });
  }

  isGenuine(request: FastifyRequest): boolean {
    const secret = this.#cookie.read(request);
    // Cookies ignore ports, so on plain HTTP a neighbour could plant one. The browser's own word covers that.
    const site = request.headers['sec-fetch-site'] ?? 'same-origin';
    if (!secret || site !== 'same-origin') return false;
    // Digests are compared, so the time taken says nothing of the value.
    return digest(formOf(request).get(CSRF_FIELD) ?? '') === digest(digest(secret));
  }
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('base64url');
}
