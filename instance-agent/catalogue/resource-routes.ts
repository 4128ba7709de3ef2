import { UriTemplate } from '@modelcontextprotocol/client';
import { isJsonObject, type JsonObject } from '../../contracts/json.ts';
import type { Definition } from '../../contracts/manifest.ts';
import type { Source } from '../sources/source.ts';

/** A resource whose own URI leads to an earlier source is named `postern:<source>/<its URI>`. */
const QUALIFIED = /^postern:([^/]*)\/(.*)$/s;

/** The earlier spelling of `_meta.ui.resourceUri`, which servers still send beside it. */
const FLAT_APP_KEY = 'ui/resourceUri';

/** The URI of the MCP App that shows a tool's results. A server need not list it. */
export function appOf({ _meta }: Definition): string | undefined {
  const { ui, [FLAT_APP_KEY]: flat } = isJsonObject(_meta) ? _meta : {};
  const uri = (isJsonObject(ui) ? ui.resourceUri : undefined) ?? flat;
  return typeof uri === 'string' ? uri : undefined;
}

export interface Route {
  source: Source;
  /** As that source knows it. */
  uri: string;
}

/** What one source has listed: URIs and URI templates. */
export class Claimed {
  readonly source: Source;
  readonly #exact: Set<string>;
  readonly #templates: UriTemplate[];

  constructor(source: Source, listed: readonly string[]) {
    this.source = source;
    this.#exact = new Set(listed);
    this.#templates = listed
      .filter((text) => UriTemplate.isTemplate(text))
      .flatMap((text) => attempt(() => new UriTemplate(text)) ?? []);
  }

  lists(uri: string): boolean {
    return this.#exact.has(uri);
  }

  fits(uri: string): boolean {
    return this.#templates.some((template) => attempt(() => template.match(uri)));
  }
}

/** The SDK throws on a template that is malformed, and on text that is too long. Neither is a match. */
function attempt<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Which source each of one person's URIs leads to. URIs stay as they are wherever they can, since results cite them. */
export class ResourceRoutes {
  readonly #claims: Claimed[];

  constructor(claims: Claimed[]) {
    this.#claims = claims;
  }

  get sources(): Source[] {
    return this.#claims.map(({ source }) => source);
  }

  /** The one source that has listed the URI or template, or else all of them, to be tried in order. */
  find(uri: string): Route[] {
    const [, name, inner = ''] = QUALIFIED.exec(uri) ?? [];
    const named = this.sources.find((source) => encodeURIComponent(source.name) === name);
    if (named) return [{ source: named, uri: inner }];
    const owner = this.#ownerOf(uri);
    return (owner ? [owner] : this.sources).map((source) => ({ source, uri }));
  }

  /** The URI under which callers reach what a source calls `uri`. */
  publish(source: string, uri: string): string {
    const leadsElsewhere = (this.#ownerOf(uri)?.name ?? source) !== source || QUALIFIED.test(uri);
    return leadsElsewhere ? `postern:${encodeURIComponent(source)}/${uri}` : uri;
  }

  /** The items with the URI in `field` made public. */
  publishEach(source: string, items: unknown, field = 'uri'): unknown[] {
    const publish = (item: JsonObject): JsonObject =>
      typeof item[field] === 'string' ? { ...item, [field]: this.publish(source, item[field]) } : item;
    return [items ?? []].flat().map((item) => (isJsonObject(item) ? publish(item) : item));
  }

  /** The tool with the URI of its app made public. */
  publishApp(source: string, tool: Definition): Definition {
    const uri = appOf(tool);
    const resourceUri = uri && this.publish(source, uri);
    if (resourceUri === uri || !isJsonObject(tool._meta)) return tool;
    const _meta = { ...tool._meta };
    if (isJsonObject(_meta.ui)) _meta.ui = { ..._meta.ui, resourceUri };
    if (FLAT_APP_KEY in _meta) _meta[FLAT_APP_KEY] = resourceUri;
    return { ...tool, _meta };
  }

  #ownerOf(uri: string): Source | undefined {
    return (this.#claims.find((claim) => claim.lists(uri)) ?? this.#claims.find((claim) => claim.fits(uri)))?.source;
  }
}
