import { z } from 'zod';
import { checkAccess, Member, readRule, Rule } from './access.ts';
import { Consent } from './admin-lane.ts';

/** An MCP tool or prompt as clients see it. Whatever else its server said of it is kept. */
export const Definition = z.looseObject({ name: z.string() });
export type Definition = z.infer<typeof Definition>;

export const Offer = z.object({ definition: Definition, rule: Rule });
export type Offer = z.infer<typeof Offer>;

/** What one source offers. */
export const Listing = z.object({
  /** Null for the built-ins. */
  source: z.string().nullable(),
  /** Set when the list was learned from one person's server: it replaces the common list, for that person only. */
  personId: z.string().optional(),
  tools: z.array(Offer),
  prompts: z.array(Definition).optional(),
  instructions: z.string().optional(),
  /** It has resources or logs, so a client's stream should listen to the agent. */
  announces: z.boolean().optional(),
});
export type Listing = z.infer<typeof Listing>;

/** What an agent publishes, so that the gateway can admit members and answer lists while the agent is away. */
export const Manifest = z.object({
  agentVersion: z.string(),
  roster: z.array(Member),
  listings: z.array(Listing),
  consent: Consent.optional(),
});
export type Manifest = z.infer<typeof Manifest>;

/** The listings that apply to one person: their own where there is one, else the common one. */
export function listingsFor<Each extends Pick<Listing, 'source' | 'personId'>>(
  all: readonly Each[],
  personId: string | undefined,
): Each[] {
  const own = new Set(all.filter((listing) => listing.personId === personId).map((listing) => listing.source));
  return all.filter((listing) => listing.personId === (own.has(listing.source) ? personId : undefined));
}

/** The listings as one caller may use them. */
export function usableListings(listings: Listing[], member: Member, scopes: readonly string[]): Listing[] {
  const allows = (rule: Rule): boolean => !checkAccess(member, scopes, rule, '');
  return listingsFor(listings, member.id)
    .filter(({ source }) => allows(readRule(source)))
    .map((listing) => ({ ...listing, tools: listing.tools.filter(({ rule }) => allows(rule)) }));
}

/** What one caller may use. */
export interface View {
  tools: Map<string, Definition>;
  prompts: Definition[];
  instructions: string | undefined;
  announces: boolean;
}

export function viewOf(usable: Listing[]): View {
  const instructing = usable.filter(({ instructions }) => instructions);
  const headed = instructing.map(({ source, instructions }) => `# The source "${source}"\n\n${instructions}`);
  return {
    tools: new Map(usable.flatMap(({ tools }) => tools).map(({ definition }) => [definition.name, definition])),
    prompts: usable.flatMap(({ prompts }) => prompts ?? []),
    instructions: instructing.length > 1 ? headed.join('\n\n') : instructing[0]?.instructions,
    announces: usable.some(({ announces }) => announces),
  };
}

export const EMPTY_VIEW = viewOf([]);
