import { createHash } from 'node:crypto';
import type { FastifyReply } from 'fastify';
import { html, type Content } from './html.ts';
import { GATE } from './logo.ts';
import { STYLESHEET } from './stylesheet.ts';

const STYLE_SOURCE = `'sha256-${createHash('sha256').update(STYLESHEET).digest('base64')}'`;

export interface Page {
  /** Both the window's title and the heading. */
  title: string;
  body: Content;
  status?: number;
  /** CSP sources, besides this site, that a form may post to. Chromium holds each redirect after the post to them too. */
  formAction?: readonly string[];
}

/** No script, no frame around it, nothing loaded, nothing cached, and no `Referer`: a path may hold an invitation. */
export function pageHeaders(formAction: readonly string[] = []): Record<string, string> {
  return {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': [
      "default-src 'none'",
      `style-src ${STYLE_SOURCE}`,
      ["form-action 'self'", ...formAction.filter((source) => !/[\s;,]/.test(source))].join(' '),
      "frame-ancestors 'none'",
      "base-uri 'none'",
    ].join('; '),
    'x-frame-options': 'DENY',
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'no-referrer',
    'cache-control': 'no-store',
  };
}

/** The whole document, for a response that Fastify does not send. It goes with `pageHeaders`. */
export function renderPage({ title, body }: Page): string {
  const head = html`<meta charset="utf-8" />
    <meta name="viewport" content="width=device-width, initial-scale=1" />
    <meta name="robots" content="noindex" />
    <title>${title} · Postern</title>`;
  const content = html`<header>
      <svg width="22" height="22" viewBox="0 0 24 24" aria-hidden="true"><path fill="currentColor" d="${GATE}" /></svg>
      Postern
    </header>
    <main>
      <h1>${title}</h1>
      ${body}
    </main>`;
  return `<!doctype html><html lang="en"><head>${head.toString()}<style>${STYLESHEET}</style></head><body>${content.toString()}</body></html>`;
}

export function sendPage(reply: FastifyReply, page: Page): FastifyReply {
  return reply
    .code(page.status ?? 200)
    .headers(pageHeaders(page.formAction))
    .send(renderPage(page));
}

/**
 * Answers a form with a page that moves on at once. Unlike a redirect it ends the form's navigation, so `form-action`
 * need not list every host that `url` may redirect through. The caller vouches for `url`.
 */
export function sendOnward(reply: FastifyReply, url: string): FastifyReply {
  const body = html`<p>If nothing happens, <a href="${url}">continue</a>.</p>`;
  return sendPage(reply.header('refresh', `0; url=${url}`), { title: 'One moment', body });
}
