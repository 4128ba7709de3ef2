import type { Logger } from 'pino';
import { defaultRole } from '../../contracts/access.ts';
import { isJsonObject } from '../../contracts/json.ts';
import type { Definition, Listing } from '../../contracts/manifest.ts';
import type { Instance } from '../instance.ts';
import type { Callable } from '../operations/operation.ts';
import type { Source, Tool } from '../sources/source.ts';
import { type Claims, type Named, Names } from './names.ts';
import { admittingHandle } from './output-schema.ts';

/** A tool under its public name and rule. */
export interface Catalogued extends Callable {
  definition: Definition;
  denied: boolean;
}

interface Shelf {
  source: string;
  personId: string | undefined;
  tools: Map<string, Catalogued>;
}

export interface CatalogueOptions {
  instance: Instance;
  builtins: readonly Definition[];
  log: Logger;
}

/** Every tool of every source, as callers know it. */
export class Catalogue {
  readonly #options: CatalogueOptions;
  readonly #names: Names;
  readonly #widened = new WeakMap<object, object | undefined>();
  #shelves: Shelf[] = [];

  constructor(options: CatalogueOptions) {
    this.#options = options;
    const claims = options.instance.notes.get<Claims>('tool names') ?? {};
    this.#names = new Names(claims, new Set(options.builtins.map(({ name }) => name)));
  }

  /** The tool that this name means to a person. Whether they may call it is another question. */
  find(name: string, personId?: string): Catalogued | undefined {
    const shelves = this.#shelves;
    const holding = shelves.filter((shelf) => shelf.tools.has(name));
    const source = holding[0]?.source;
    const own = shelves.find((shelf) => shelf.source === source && shelf.personId === personId);
    return (own ?? holding.find((shelf) => shelf.personId === undefined))?.tools.get(name);
  }

  listings(): Listing[] {
    const rule = { source: null, access: 'read', role: 'viewer' } as const;
    const builtin = { source: '', tools: this.#options.builtins.map((definition) => ({ definition, rule })) };
    const sourced = this.#shelves.map(({ source, personId, tools }) => ({
      source,
      personId,
      tools: [...tools.values()].filter(({ denied }) => !denied).map(({ definition, rule }) => ({ definition, rule })),
    }));
    return [...sourced, builtin];
  }

  rebuild(sources: readonly Source[]): void {
    const listed = sources.flatMap((source) => source.listings().map((listing) => ({ source, ...listing })));
    this.#names.keepOnly(new Map(sources.map(({ name, prefix }) => [name, prefix])));
    this.#names.claim(listed.flatMap(({ source, tools }) => tools.map((tool) => named(source, tool))));
    this.#shelves = listed.map(({ source, personId, tools }) => {
      const catalogued = tools.map((tool) => this.#catalogue(source, tool));
      return { source: source.name, personId, tools: new Map(catalogued.map((tool) => [tool.name, tool])) };
    });
    const { instance, log } = this.#options;
    const { claims } = this.#names;
    instance.journal
      .commit(() => instance.notes.set('tool names', claims))
      .catch((error: unknown) => log.warn({ err: error }, 'The names of tools could not be saved'));
  }

  #catalogue(source: Source, tool: Tool): Catalogued {
    const name = this.#names.of(named(source, tool));
    const { access, role = defaultRole(access), resumable } = tool;
    const definition = { ...tool.definition, name, outputSchema: this.#widen(tool.definition.outputSchema) };
    return {
      name,
      definition,
      rule: { source: source.name, access, role },
      denied: false,
      resumable,
      progressMade: tool.progressMade?.bind(tool),
      run: (call) => tool.run(call),
    };
  }

  #widen(schema: unknown): object | undefined {
    if (!isJsonObject(schema)) return undefined;
    if (!this.#widened.has(schema)) this.#widened.set(schema, admittingHandle(schema));
    return this.#widened.get(schema);
  }
}

function named({ name, prefix }: Source, { definition }: Tool): Named {
  return { source: name, original: definition.name, wanted: prefix + definition.name };
}
