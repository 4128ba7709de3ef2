import { hash } from 'node:crypto';
import { isSpecType } from '@modelcontextprotocol/client';
import type { Logger } from 'pino';
import { isJsonObject } from '../../../contracts/json.ts';
import type { Definition } from '../../../contracts/manifest.ts';
import type { Instance } from '../../instance.ts';
import type { SourceListing } from '../source.ts';
import type { Session } from './session.ts';

/** What a server offers, as it said itself. */
export interface Offering extends Omit<SourceListing, 'personId' | 'tools'> {
  tools: Definition[];
}

export function digestOf(settings: unknown): string {
  return hash('sha256', JSON.stringify(settings), 'base64url');
}

/** Asks a server for all its lists. One entry that a client would reject must not cost it the rest. */
export async function learn(session: Session, warn: (message: string) => void): Promise<Offering> {
  async function list<Item>(capability: string, method: string, field: string, valid: (item: unknown) => item is Item) {
    const items = session.offers(capability) ? await session.list(method, field) : [];
    const bad = items.filter((item) => !valid(item)).map((item) => (isJsonObject(item) ? String(item.name) : '?'));
    if (bad.length > 0) warn(`These ${field} do not follow the protocol, and are left out: ${bad.join(', ')}.`);
    return items.filter(valid);
  }
  const orNone = <Item>(listing: Promise<Item[]>): Promise<Item[]> => listing.catch(() => []);
  const [tools, prompts, resources, templates] = await Promise.all([
    list('tools', 'tools/list', 'tools', isSpecType.Tool),
    orNone(list('prompts', 'prompts/list', 'prompts', isSpecType.Prompt)),
    orNone(list('resources', 'resources/list', 'resources', isSpecType.Resource)),
    orNone(list('resources', 'resources/templates/list', 'resourceTemplates', isSpecType.ResourceTemplate)),
  ]);
  return {
    tools,
    prompts,
    instructions: session.instructions,
    resources: session.offers('resources')
      ? [...resources.map(({ uri }) => uri), ...templates.map(({ uriTemplate }) => uriTemplate)]
      : undefined,
    logs: session.offers('logging'),
  };
}

/** For everyone, as opposed to one person. */
export const COMMON = '';

/** `settings` is the digest of the settings with which the server ran. Without it the offering is not kept on disk. */
type Kept = [audience: string, { offering: Offering; settings?: string | undefined }];

/** What one source's servers offer, and to whom. It is kept between runs, so a server that fails to start stays listed. */
export class Offerings {
  readonly #known: Map<Kept[0], Kept[1]>;
  readonly #note: string;
  readonly #instance: Instance;
  readonly #log: Logger;

  constructor(source: string, instance: Instance, log: Logger) {
    this.#note = `offerings of ${source}`;
    this.#instance = instance;
    this.#log = log;
    this.#known = new Map(instance.notes.get<Kept[]>(this.#note));
  }

  all(): [audience: string, Offering][] {
    return [...this.#known].map(([audience, { offering }]) => [audience, offering]);
  }

  has(audience: string): boolean {
    return this.#known.has(audience);
  }

  /** Says whether anything changed. */
  set(audience: string, offering: Offering, settings?: string): boolean {
    const before = JSON.stringify(
      this.#known.get(audience)?.offering ?? (settings ? undefined : this.#known.get(COMMON)?.offering),
    );
    if (before === JSON.stringify(offering)) return false;
    this.#known.set(audience, { offering, settings });
    if (settings) this.#save();
    return true;
  }

  /** Forgets the offerings for which `holds` is false, and says whether there were any. */
  keepOnly(holds: (audience: string, settings: string | undefined) => boolean): boolean {
    const stale = [...this.#known].filter(([audience, { settings }]) => !holds(audience, settings));
    for (const [audience] of stale) this.#known.delete(audience);
    if (stale.some(([, { settings }]) => settings)) this.#save();
    return stale.length > 0;
  }

  #save(): void {
    const lasting = [...this.#known].filter(([, { settings }]) => settings);
    this.#instance.journal
      .commit(() => this.#instance.notes.set(this.#note, lasting))
      .catch((error: unknown) => this.#log.warn({ err: error }, 'A list of tools could not be saved'));
  }
}
