import { CONSOLE_PATHS } from '../../contracts/console-api.ts';
import type { Director } from '../store/directors.ts';
import { newSecret } from '../store/identifiers.ts';
import type { GatewayStore } from '../store/store.ts';

export const CONSOLE_CLIENT = 'Web console';

const KIND = 'consoleTicket';

/** A console acts as the person, in full. What they may do is decided by their roles, as for any client. */
const SCOPES = ['write', 'manage', 'diagnose'];

export interface Ticket {
  grantId: string;
  /** When the console's session ends. */
  expiresAt: number;
  /** The digest of a cookie in the browser that asked. Without it, whoever has the ticket may use it. */
  state?: string;
}

/** The console works under a grant, which is listed and revoked like any client's. Returns its id. */
export function grantConsole(
  { tokens }: GatewayStore,
  { id, generation }: Director,
  expiresAt: number,
): Promise<string> {
  return tokens.recordGrant({
    directorId: id,
    generation,
    client: CONSOLE_CLIENT,
    instanceId: null,
    scopes: SCOPES,
    expiresAt,
  });
}

/** A link that puts one browser into the console, once. */
export async function ticketLink(
  { artifacts }: GatewayStore,
  publicUrl: string,
  ticket: Ticket,
  usableMs: number,
): Promise<string> {
  const secret = newSecret();
  await artifacts.put(KIND, secret, ticket, usableMs / 1000);
  return `${publicUrl}${CONSOLE_PATHS.enter}?ticket=${secret}`;
}

export function spendTicket({ artifacts }: GatewayStore, ticket: string): Promise<Ticket | undefined> {
  return artifacts.take<Ticket>(KIND, ticket);
}
