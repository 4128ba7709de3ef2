import { z } from 'zod';
import { checkAccess, Member, Rule } from './access.ts';

/** An MCP tool or prompt as clients see it. Whatever else its server said of it is kept. */
export const Definition = z.looseObject({ name: z.string() });
export type Definition = z.infer<typeof Definition>;

export const Offer = z.object({ definition: Definition, rule: Rule });
export type Offer = z.infer<typeof Offer>;

/** What one source offers. */
export const Listing = z.object({
  source: z.string(),
  /** Set when the list was learned from one person's server: it replaces the common list, for that person only. */
  personId: z.string().optional(),
  tools: z.array(Offer),
});
export type Listing = z.infer<typeof Listing>;

/** What an agent publishes, so that the gateway can admit members and answer lists while the agent is away. */
export const Manifest = z.object({ agentVersion: z.string(), roster: z.array(Member), listings: z.array(Listing) });
export type Manifest = z.infer<typeof Manifest>;

/** The listings that apply to one person: their own where there is one, else the common one. */
export function listingsFor<Each extends Pick<Listing, 'source' | 'personId'>>(all: Each[], personId: string): Each[] {
  const own = new Set(all.filter((listing) => listing.personId === personId).map((listing) => listing.source));
  return all.filter((listing) => listing.personId === (own.has(listing.source) ? personId : undefined));
}

/** What one caller may use. */
export interface View {
  tools: Map<string, Definition>;
}

export const EMPTY_VIEW: View = { tools: new Map() };

/** The listings as one caller may use them. */
export function usableListings(listings: Listing[], member: Member, scopes: readonly string[]): Listing[] {
  const usable = ({ rule, definition }: Offer): boolean => !checkAccess(member, scopes, rule, definition.name);
  return listingsFor(listings, member.id).map((listing) => ({ ...listing, tools: listing.tools.filter(usable) }));
}

export function viewOf(usable: Listing[]): View {
  return {
    tools: new Map(usable.flatMap(({ tools }) => tools).map(({ definition }) => [definition.name, definition])),
  };
}
