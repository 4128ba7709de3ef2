/* The manifest says which operations of a document are tools, and how. A person reviews it; the document cannot change it. */
import { z } from 'zod';
import { defaultRole } from '../../../contracts/access.ts';
import { ConfigText } from '../../../contracts/config-text.ts';
import { isJsonObject } from '../../../contracts/json.ts';
import { LOCAL_ROLES } from '../../../contracts/roles.ts';
import { Digests } from './digests.ts';
import type { ApiDocument } from './document.ts';
import { inputSchemaOf } from './input-schema.ts';
import { type ApiOperation, entriesIn, type Entry, type OnBroken, readOperation } from './operations.ts';

const FORMAT = 1;
const MAX_TOOL_NAME = 56;
const SAFE_METHODS = new Set(['GET', 'HEAD', 'OPTIONS', 'QUERY']);
const STREAMS = /^(text\/event-stream|multipart\/x-mixed-replace)/;

const Access = z.enum(['read', 'write']);

export const Reviewed = z.strictObject({
  /** The method and the path, as the document has them. */
  operation: z.string(),
  tool: z.string().regex(/^[\w-]{1,64}$/, 'A name has 1 to 64 letters, digits, "_" and "-"'),
  /** A write is journalled. */
  access: Access,
  /** What a token needs. A read that is sensitive can ask for `write`. */
  scope: Access,
  role: z.enum(LOCAL_ROLES),
  /** Listed as a tool of its own even where the source is reached by search. */
  pinned: z.boolean().optional(),
  /** Why it is no tool. */
  exclude: z.union([z.string().min(1), z.boolean()]).optional(),
  digest: z.string(),
});
export type Reviewed = z.infer<typeof Reviewed>;

export const ApiManifest = z.strictObject({
  format: z.literal(FORMAT, `This Postern reads manifests of format ${FORMAT}. Upgrade it`),
  operations: z.array(Reviewed),
  /** What the document describes that cannot be a tool. */
  omitted: z.array(z.strictObject({ what: z.string(), reason: z.string() })).default([]),
});
export type ApiManifest = z.infer<typeof ApiManifest>;

export function parseManifest(name: string, bytes: Uint8Array): ApiManifest {
  const text = new ConfigText(name, bytes);
  const manifest = text.check(ApiManifest);
  for (const field of ['operation', 'tool'] as const) {
    const firstAt = new Map(
      manifest.operations.map((reviewed, index) => [reviewed[field], index] as const).toReversed(),
    );
    const again = manifest.operations.findIndex((reviewed, index) => firstAt.get(reviewed[field]) !== index);
    if (again !== -1)
      throw text.failure(['operations', again, field], 'an earlier line has the same. Change or remove one of them.');
  }
  return manifest;
}

/** One operation a line, so that a diff shows exactly which changed. */
export function formatManifest({ operations, omitted }: ApiManifest): string {
  const line = (item: object): string =>
    `    { ${Object.entries(item)
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => `"${key}": ${JSON.stringify(value)}`)
      .join(', ')} }`;
  const list = (items: object[]): string => (items.length === 0 ? '[]' : `[\n${items.map(line).join(',\n')}\n  ]`);
  return `{\n  "format": ${FORMAT},\n  "operations": ${list(operations)},\n  "omitted": ${list(omitted)}\n}\n`;
}

const byText = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

/** The manifest of a document, with whatever a reviewer has set in `earlier`. Throws a `Failure` at a broken place. */
export function generateManifest(document: ApiDocument, earlier?: ApiManifest): ApiManifest {
  document.checkReferences();
  const entries = entriesIn(document).toSorted((a, b) => byText(a.path, b.path) || byText(a.method, b.method));
  const keys = new Set(entries.map(({ key }) => key));
  const kept = new Map(
    earlier?.operations
      .filter(({ operation }) => keys.has(operation))
      .map((reviewed) => [reviewed.operation, reviewed]),
  );
  const taken = new Set([...kept.values()].map(({ tool }) => tool));
  const digests = new Digests(document);

  const operations = entries.map((entry): Reviewed => {
    const operation = readOperation(document, entry);
    // So that a fault shows now, and not when the tool is first listed.
    inputSchemaOf(document, operation, operation.parameters);
    const access = SAFE_METHODS.has(entry.method) ? 'read' : 'write';
    const { digest: _, ...reviewed } = kept.get(entry.key) ?? {
      operation: entry.key,
      tool: freeName(entry, taken),
      access,
      scope: access,
      role: defaultRole(access),
      exclude: obstacle(document, entry, operation),
      digest: '',
    };
    return { ...reviewed, digest: digests.of(entry) };
  });
  return { format: FORMAT, operations, omitted: omissions(document, entries) };
}

function freeName({ method, path, definition: { operationId } }: Entry, taken: Set<string>): string {
  const legal = (text: string): string =>
    text
      .normalize('NFKD')
      .replaceAll(/\p{M}/gu, '')
      .replaceAll(/[^A-Za-z0-9-]+/g, '_')
      .replaceAll(/^_|_$/g, '');
  const given = typeof operationId === 'string' ? legal(operationId) : '';
  const base = (given || legal(`${method.toLowerCase()} ${path}`)).slice(0, MAX_TOOL_NAME);
  let name = base;
  for (let n = 2; taken.has(name); n++) name = `${base}_${n}`;
  taken.add(name);
  return name;
}

/** Why an operation is left out until a reviewer says otherwise. */
function obstacle(
  document: ApiDocument,
  { method, item, definition }: Entry,
  { produces }: ApiOperation,
): string | undefined {
  if (method === 'TRACE') return 'It would echo the credentials to the caller.';
  const upgrades = isJsonObject(definition.responses) && '101' in definition.responses;
  if (upgrades || (produces.length > 0 && produces.every((type) => STREAMS.test(type))))
    return 'Streaming: its response does not end.';
  const [own, usual] = [addressesOf(definition.servers ?? item.servers), addressesOf(document.root.servers)];
  const elsewhere = own.length > 0 && usual.length > 0 && !own.some((address) => usual.includes(address));
  return elsewhere ? `It is served by ${own[0]}, and a source sends only to its baseUrl.` : undefined;
}

/** Without the scheme: a document that was converted from Swagger repeats its one server for each scheme. */
function addressesOf(servers: unknown): string[] {
  return [servers ?? []]
    .flat()
    .filter(isJsonObject)
    .map(({ url }) => String(url).replaceAll(/^(\w+:)?\/\/|\/$/g, ''));
}

function omissions({ root }: ApiDocument, entries: Entry[]): ApiManifest['omitted'] {
  const namesIn = (value: unknown): string[] => Object.keys(isJsonObject(value) ? value : {}).toSorted();
  const reason = 'The API sends this request; it does not take it.';
  return [
    ...entries.flatMap(({ key, definition }) =>
      namesIn(definition.callbacks).map((name) => ({ what: `callback ${name} of ${key}`, reason })),
    ),
    ...namesIn(root.webhooks ?? root['x-webhooks']).map((name) => ({ what: `webhook ${name}`, reason })),
  ];
}

export interface Drift {
  added: string[];
  removed: string[];
  changed: string[];
  /** The operations that are as they were reviewed. */
  current: { entry: Entry; reviewed: Reviewed }[];
}

/** How a document differs from what was reviewed. An operation that has become broken counts as changed or removed. */
export function driftOf(document: ApiDocument, manifest: ApiManifest, onBroken?: OnBroken): Drift {
  const unseen = new Map(manifest.operations.map((reviewed) => [reviewed.operation, reviewed]));
  const digests = new Digests(document);
  const drift: Drift = { added: [], removed: [], changed: [], current: [] };
  const digestOf = (entry: Entry): string | undefined => {
    try {
      return digests.of(entry);
    } catch {
      return undefined;
    }
  };
  for (const entry of entriesIn(document, onBroken)) {
    const reviewed = unseen.get(entry.key);
    unseen.delete(entry.key);
    if (!reviewed) drift.added.push(entry.key);
    else if (reviewed.digest === digestOf(entry)) drift.current.push({ entry, reviewed });
    else drift.changed.push(entry.key);
  }
  return { ...drift, removed: [...unseen.keys()] };
}
