/* What the web console's page and the gateway agree on. The page's bundle includes this, so it imports only types. */
import type { PlatformRole, LocalRole } from './roles.ts';

/** Each takes a POST of JSON from the console's own origin, under its cookie. */
export const CONSOLE_API = {
  /** Answers `Home`. */
  home: '/console/api/home',
  /** Then `/<name>`: a control action. */
  actions: '/console/api/actions',
  /** Then `/<instance>/<name>`: one of `CONSOLE_REQUESTS`. */
  instances: '/console/api/instances',
  /** Takes `{current, next}`. Like any reset, it signs the account out everywhere. */
  password: '/console/api/password',
  /** Afterwards the page goes to `CONSOLE_PATHS.signIn`. */
  signOut: '/console/api/sign-out',
} as const;

export const CONSOLE_PATHS = {
  /** The page is served at `/`, and at every path below this one that is none of the others here. */
  views: '/console',
  assets: '/console/assets',
  /** Takes `?returnTo=`, a view's path. */
  signIn: '/console/sign-in',
  /** Takes `?ticket=`, once. */
  enter: '/console/enter',
  /** At the broker: gives a signed-in browser its ticket. */
  ticket: '/sign-in/console',
} as const;

/** The body of every answer but 200. With the status `unknown`, a change may have been made. */
export interface ConsoleProblem {
  status: 'refused' | 'unknown';
  code: string;
  /** Cause and remedy. */
  message: string;
  /** With 401: where the browser should go, once `?returnTo=` is added. */
  signInUrl?: string;
}

export interface InstanceCard {
  name: string;
  url: string;
  state: 'not joined' | 'offline' | 'online';
  lastSeenAt: string | null;
  /** As the instance last published it. The instance itself decides each request. */
  role: LocalRole;
  owned: boolean;
  /** For a manager: the newest checkpoint of the journal that the gateway holds. */
  witnessed: { size: number; at: string } | null;
}

export interface Home {
  account: { name: string; login: string; role: PlatformRole; mayOwnInstances: boolean; hasPassword: boolean };
  publicUrl: string;
  /** Those that the account owns, then those of which it is a member. */
  instances: InstanceCard[];
}
