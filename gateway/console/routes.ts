import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { FastifyPluginAsync, FastifyReply, FastifyRequest } from 'fastify';
import { CONSOLE_PATHS } from '../../contracts/console-api.ts';
import { pageHeaders } from '../broker/pages/page.ts';
import { type ApiParts, consoleApi } from './api.ts';
import { ConsoleSessions, type SessionParts } from './sessions.ts';

/** What the build leaves in `assets/`, beside this file. */
const ASSETS = { 'app.js': 'text/javascript', 'app.css': 'text/css', 'icon.svg': 'image/svg+xml' };

/** Only our own files run, and Trusted Types leaves no way to turn a string into markup. */
const POLICY = [
  "default-src 'none'",
  ...['script-src', 'style-src', 'img-src', 'connect-src'].map((directive) => `${directive} 'self'`),
  "form-action 'none'",
  "frame-ancestors 'none'",
  "base-uri 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<title>Postern</title>
<link rel="icon" href="${CONSOLE_PATHS.assets}/icon.svg">
<link rel="stylesheet" href="${CONSOLE_PATHS.assets}/app.css">
<script type="module" src="${CONSOLE_PATHS.assets}/app.js"></script>
<noscript>The Postern console needs JavaScript.</noscript>
</html>`;

/** Under `no-referrer` a browser would send `Origin: null` with the page's own requests. */
const PAGE_HEADERS = { ...pageHeaders(), 'content-security-policy': POLICY, 'referrer-policy': 'same-origin' };

async function loadAsset(name: string): Promise<{ body: Buffer; etag: string }> {
  const body = await readFile(new URL(`assets/${name}`, import.meta.url));
  return { body, etag: `"${hash('sha256', body, 'base64url')}"` };
}

/** The web console: one page for everyone, its files, the way in, and its data. */
export const consoleRoutes: FastifyPluginAsync<Omit<ApiParts, 'sessions'> & SessionParts> = async (app, parts) => {
  const sendConsole = (_: FastifyRequest, reply: FastifyReply) => reply.headers(PAGE_HEADERS).send(PAGE);
  app.get('/', sendConsole).get(`${CONSOLE_PATHS.views}/*`, sendConsole);
  app.get(CONSOLE_PATHS.views, (_, reply) => reply.redirect('/'));

  for (const [name, type] of Object.entries(ASSETS)) {
    let asset: Awaited<ReturnType<typeof loadAsset>> | undefined;
    app.get(`${CONSOLE_PATHS.assets}/${name}`, async ({ headers }, reply) => {
      const { body, etag } = (asset ??= await loadAsset(name));
      reply.headers({ etag, 'cache-control': 'no-cache', 'x-content-type-options': 'nosniff' });
      return headers['if-none-match']?.includes(etag)
        ? reply.code(304).send()
        : reply.type(`${type}; charset=utf-8`).send(body);
    });
  }

  const sessions = new ConsoleSessions(parts);
  sessions.addRoutes(app);
  await app.register(consoleApi, { ...parts, sessions });
};
