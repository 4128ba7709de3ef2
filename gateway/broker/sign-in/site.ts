import type { FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import type { Directory, Identity } from '../../../contracts/directory.ts';
import type { Forms } from '../pages/forms.ts';
import type { Artifacts } from '../store.ts';
import type { Challenge, Issuer } from './issuer.ts';
import type { SealedCookie } from './sealed-cookie.ts';
import type { BrowserSessions, SignInConfig } from './sessions.ts';

/** A visit to an issuer that is under way. `code` is the invitation that it is for, if any. */
export interface Attempt extends Challenge {
  issuer: string;
  returnTo: string;
  code?: string | undefined;
}

/** Someone whom an issuer has vouched for, who holds a member invitation and has yet to choose a username. */
export interface Newcomer {
  identity: Identity;
  notAfter: number;
  code: string;
}

/** What the routes of signing in work with. */
export interface Site {
  directory: Directory;
  artifacts: Artifacts;
  config: SignInConfig;
  forms: Forms;
  sessions: BrowserSessions;
  issuers: Issuer[];
  attempts: SealedCookie<Attempt>;
  newcomers: SealedCookie<Newcomer>;
  consoleUrl: () => string;
  log: Logger;
}

export function queryOf(request: FastifyRequest): URLSearchParams {
  return new URL(request.url, 'https://site.invalid').searchParams;
}
