import type { Logger } from 'pino';
import { defaultRole, readRule } from '../../contracts/access.ts';
import { ACTIONS } from '../../contracts/control/actions.ts';
import { isJsonObject } from '../../contracts/json.ts';
import { type Definition, type Listing, listingsFor, type Offer } from '../../contracts/manifest.ts';
import type { Ending } from '../../contracts/operations.ts';
import { LOCAL_ROLES } from '../../contracts/roles.ts';
import type { AgentConfig } from '../config/schema.ts';
import type { Instance } from '../instance.ts';
import type { Callable } from '../operations/operation.ts';
import type { Source, SourceListing, Tool } from '../sources/source.ts';
import { journalChanges } from './changes.ts';
import { type Claims, type Named, Names } from './names.ts';
import { admittingHandle } from './output-schema.ts';
import { Policies } from './policy.ts';
import { appOf, Claimed, ResourceRoutes } from './resource-routes.ts';
import { ToolIndex } from './tool-index.ts';

/** A source with more tools is reached by search, unless its config says otherwise. Some clients take 128 in all. */
const MAX_LISTED = 100;

/** A tool under its public name and rule. */
export interface Catalogued extends Callable {
  definition: Definition;
  denied: boolean;
  /** Left out of the list, and found with `tool_search`. */
  unlisted: boolean;
}

/** What one source offers, to everyone or to one person, by public name. */
interface Shelf {
  source: string;
  personId: string | undefined;
  origin: Source;
  listing: SourceListing;
  tools: Map<string, Catalogued>;
  /** Each prompt as its source has it. */
  prompts: Map<string, Definition>;
  claimed: Claimed | undefined;
  /** Present where the source is reached by search. */
  index: ToolIndex | undefined;
}

export interface CatalogueOptions {
  instance: Instance;
  builtins: readonly Definition[];
  /** Built-ins that run as operations, and to which the config's policies apply. */
  own: readonly Tool[];
  /** The built-ins that are offered with each source that is reached by search. */
  searchTools: readonly Definition[];
  config: () => AgentConfig;
  log: Logger;
}

/** Everything that every source offers, as callers know it. */
export class Catalogue {
  /** Changes with each rebuild. */
  version = 0;
  readonly #options: CatalogueOptions;
  readonly #toolNames: Names;
  readonly #promptNames: Names;
  readonly #widened = new WeakMap<object, object | undefined>();
  #policies = new Policies({});
  #sources: readonly Source[] = [];
  #own = new Map<string, Catalogued>();
  #shelves: Shelf[] = [];
  #shelvesByPerson = new Map<string | undefined, Shelf[]>();

  constructor(options: CatalogueOptions) {
    const { notes } = options.instance;
    this.#options = options;
    const builtins = [...options.builtins, ...options.searchTools, ...options.own.map(({ definition }) => definition)];
    // The gateway answers to the names of its actions itself, so a source's tool could not be reached under one.
    const reserved = new Set([...builtins.map(({ name }) => name), ...Object.keys(ACTIONS)]);
    this.#toolNames = new Names(notes.get<Claims>('tool names') ?? {}, reserved);
    this.#promptNames = new Names(notes.get<Claims>('prompt names') ?? {}, new Set());
  }

  /** The tool that this name means to a person. Whether they may call it is another question. */
  find(name: string, personId?: string): Catalogued | undefined {
    return (
      this.#shelvesOf(personId)
        .find(({ tools }) => tools.has(name))
        ?.tools.get(name) ?? this.#own.get(name)
    );
  }

  /** Including those that are denied. */
  toolsFor(personId: string): Catalogued[] {
    return this.#shelvesOf(personId).flatMap(({ tools }) => [...tools.values()]);
  }

  /** The tools of the sources that are reached by search, the best match first. */
  search(query: string, personId: string): Catalogued[] {
    const matches = this.#shelvesOf(personId).flatMap(({ index }) => index?.search(query) ?? []);
    return matches.toSorted((a, b) => b.score - a.score).flatMap(({ name }) => this.find(name, personId) ?? []);
  }

  findPrompt(name: string, personId: string): { source: Source; name: string } | undefined {
    const shelf = this.#shelvesOf(personId).find(({ prompts }) => prompts.has(name));
    const prompt = shelf?.prompts.get(name);
    return shelf && prompt && { source: shelf.origin, name: prompt.name };
  }

  /** The source that a name which is not listed would belong to, by its prefix. */
  likelySource(name: string): Source | undefined {
    return this.#sources
      .filter(({ prefix }) => name.startsWith(prefix))
      .toSorted((a, b) => b.prefix.length - a.prefix.length)[0];
  }

  routes(personId: string): ResourceRoutes {
    return new ResourceRoutes(this.#shelvesOf(personId).flatMap(({ claimed }) => claimed ?? []));
  }

  /** The patterns in the config's `tools` that match no tool. */
  unmatchedPatterns(): string[] {
    // The gateway lists these two, and the config binds them all the same.
    this.#policies.of('exchange_offer', 'exchange_import');
    return this.#policies.unmatched;
  }

  /** A mistyped pattern would leave its tool open without a word. */
  reportUnmatched(): void {
    for (const pattern of this.unmatchedPatterns()) {
      this.#options.log.warn(
        `"${pattern}" in "tools" matches no tool, so it has no effect. "postern tools" lists their names.`,
      );
    }
  }

  listings(): Listing[] {
    const builtins = this.#options.builtins.map((definition) => ({ definition, rule: readRule(null) }));
    const sourced = this.#shelves.map(({ source, personId, listing, tools, prompts, index }) => ({
      source,
      personId,
      tools: [
        ...offersOf([...tools.values()].filter(({ unlisted }) => !unlisted)),
        ...(index ? this.#searchOffers(source, tools) : []),
      ],
      prompts: [...prompts].map(([name, prompt]) => ({ ...prompt, name })),
      instructions: listing.instructions,
      announces: listing.resources !== undefined || listing.logs,
    }));
    return [...sourced, { source: null, tools: [...builtins, ...offersOf([...this.#own.values()])] }];
  }

  rebuild(sources: readonly Source[]): void {
    const listed = sources.flatMap((source) => source.listings().map((listing) => ({ source, listing })));
    const prefixes = new Map(sources.map(({ name, prefix }) => [name, prefix]));
    for (const names of [this.#toolNames, this.#promptNames]) names.keepOnly(prefixes);
    this.#toolNames.claim(
      listed.flatMap(({ source, listing }) => listing.tools.map((tool) => named(source, tool.definition))),
    );
    this.#policies = new Policies(this.#options.config().tools);
    this.#own = new Map(this.#options.own.map((tool) => [tool.definition.name, this.#ownTool(tool)]));
    this.#sources = sources;
    this.#shelves = listed.map(({ source, listing }) => this.#shelve(source, listing));
    const routes = new ResourceRoutes(this.#shelves.flatMap(({ claimed }) => claimed ?? []));
    for (const { source, tools } of this.#shelves)
      for (const tool of tools.values()) tool.definition = routes.publishApp(source, tool.definition);
    this.#shelvesByPerson = new Map();
    this.version++;
  }

  /** Keeps the names for the next run, and journals what has changed. */
  save(): void {
    const { instance, log } = this.#options;
    const { journal, notes } = instance;
    const { version } = this;
    journal
      .commit((tx) => {
        if (version !== this.version) return;
        notes.set('tool names', this.#toolNames.claims);
        notes.set('prompt names', this.#promptNames.claims);
        journalChanges(
          tx,
          notes,
          this.#shelves.map(({ source, personId, tools }) => ({
            source,
            personId,
            tools: offersOf([...tools.values()]),
          })),
          this.#sources.map(({ name }) => name),
        );
      })
      .catch((error: unknown) => log.warn({ err: error }, 'A change to the catalogue could not be journalled'));
  }

  /** Each is offered to whoever could call some tool through it. */
  #searchOffers(source: string, tools: Shelf['tools']): Offer[] {
    const rules = offersOf([...tools.values()]).map(({ rule }) => rule);
    return this.#options.searchTools.flatMap((definition) => {
      const access = definition.name === 'tool_write' ? 'write' : 'read';
      const role = LOCAL_ROLES.find((each) =>
        rules.some((rule) => rule.role === each && (access === 'read' || rule.access === access)),
      );
      return role ? [{ definition, rule: { source, access, role } }] : [];
    });
  }

  #shelvesOf(personId: string | undefined): Shelf[] {
    let shelves = this.#shelvesByPerson.get(personId);
    if (!shelves) this.#shelvesByPerson.set(personId, (shelves = listingsFor(this.#shelves, personId)));
    return shelves;
  }

  #shelve(source: Source, listing: SourceListing): Shelf {
    const searched = source.expose ? source.expose === 'search' : listing.tools.length > MAX_LISTED;
    const tools = listing.tools.map((tool) => ({
      ...this.#catalogue(source, tool),
      unlisted: searched && !tool.pinned,
    }));
    return {
      source: source.name,
      personId: listing.personId,
      index: searched ? new ToolIndex(tools.map(({ definition }) => definition)) : undefined,
      origin: source,
      listing,
      tools: new Map(tools.map((tool) => [tool.name, tool])),
      prompts: new Map(listing.prompts?.map((prompt) => [this.#promptNames.of(named(source, prompt)), prompt])),
      claimed:
        listing.resources &&
        new Claimed(source, [...listing.resources, ...tools.flatMap(({ definition }) => appOf(definition) ?? [])]),
    };
  }

  #catalogue(source: Source, tool: Tool): Omit<Catalogued, 'unlisted'> {
    const naming = named(source, tool.definition);
    const name = this.#toolNames.of(naming);
    const { policy, role, readOnly } =
      name !== naming.wanted && this.#toolNames.isTaken(naming.wanted)
        ? this.#policies.ofDisplaced(name, naming.wanted)
        : this.#policies.of(name, naming.wanted);
    // A tool that writes the record through Postern is a write, whatever the config says.
    const overridden = readOnly !== undefined && !(readOnly && tool.resumable);
    const access = overridden ? (readOnly ? 'read' : 'write') : tool.access;
    const { annotations, outputSchema } = tool.definition;
    const definition = {
      ...tool.definition,
      name,
      outputSchema: this.#widen(outputSchema),
      ...(overridden && { annotations: { ...(isJsonObject(annotations) && annotations), readOnlyHint: readOnly } }),
    };
    return {
      name,
      definition,
      rule: {
        source: source.name,
        access,
        scope: overridden ? undefined : tool.scope,
        role: role ?? tool.role ?? defaultRole(access),
      },
      denied: policy === 'deny',
      asks: policy === 'ask',
      resumable: tool.resumable,
      progressMade: tool.progressMade?.bind(tool),
      run: async (call) => this.#withPublicLinks(await tool.run(call), source.name, call.caller.member.id),
    };
  }

  #ownTool(tool: Tool): Catalogued {
    const { definition, access, scope, role = defaultRole(access), resumable } = tool;
    const { name } = definition;
    const { policy } = this.#policies.of(name);
    return {
      name,
      definition,
      rule: { source: null, access, scope, role },
      denied: policy === 'deny',
      asks: policy === 'ask',
      unlisted: false,
      resumable,
      run: (call) => tool.run(call),
    };
  }

  #withPublicLinks(ending: Ending, source: string, personId: string): Ending {
    if (!('result' in ending) || !Array.isArray(ending.result.content)) return ending;
    if (!ending.result.content.some((block) => isJsonObject(block) && block.type === 'resource_link')) return ending;
    return {
      ...ending,
      result: { ...ending.result, content: this.routes(personId).publishEach(source, ending.result.content) },
    };
  }

  #widen(schema: unknown): object | undefined {
    if (!isJsonObject(schema)) return undefined;
    if (!this.#widened.has(schema)) this.#widened.set(schema, admittingHandle(schema));
    return this.#widened.get(schema);
  }
}

function offersOf(tools: Catalogued[]): Offer[] {
  return tools.filter(({ denied }) => !denied).map(({ definition, rule }) => ({ definition, rule }));
}

function named({ name, prefix }: Source, definition: Definition): Named {
  return { source: name, original: definition.name, wanted: prefix + definition.name };
}
