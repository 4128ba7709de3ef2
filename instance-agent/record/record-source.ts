import { z } from 'zod';
import {
  CreateDomainAction,
  DeleteAction,
  DocumentKey,
  DomainName,
  PatchAction,
  PutAction,
  RestoreAction,
} from '../../contracts/record.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Instance } from '../instance.ts';
import type { Cursors } from '../sources/builtin/cursors.ts';
import type { Call, Source, SourceListing, Tool } from '../sources/source.ts';
import { Focus } from './focus.ts';
import { DEFAULT_PAGE_ITEMS, MAX_PAGE_ITEMS, type Page, type PageRequest } from './page.ts';
import { missingDocument, missingDomain, missingRevision } from './rules.ts';
import { mutation, query } from './tool-kinds.ts';

const IN_DOMAIN = { domain: DomainName.optional().describe('May be left out after domain_focus') };

const Paging = z.strictObject({
  limit: z.int().min(1).max(MAX_PAGE_ITEMS).default(DEFAULT_PAGE_ITEMS),
  cursor: z.string().optional().describe('The nextCursor of the page before'),
});

/** The record's tools. */
export class RecordSource implements Source {
  readonly name = 'records';
  readonly prefix = '';
  readonly #instance: Instance;
  readonly #cursors: Cursors;
  readonly #focus = new Focus();
  readonly #tools: Tool[];

  constructor({ instance, cursors }: { instance: Instance; cursors: Cursors }) {
    this.#instance = instance;
    this.#cursors = cursors;
    this.#tools = [...this.#domainTools(), ...this.#readingTools(), ...this.#writingTools()];
  }

  async start(): Promise<void> {}

  listings(): SourceListing[] {
    return [{ tools: this.#tools }];
  }

  async close(): Promise<void> {}

  #domainTools(): Tool[] {
    const { record } = this.#instance;
    return [
      query(
        {
          name: 'domain_list',
          description: "Lists the record's domains: its collections of JSON documents.",
          input: Paging,
        },
        (paging, call) => this.#page(call, 'domains', [], paging, (page) => record.domains(page)),
      ),
      mutation(
        record,
        {
          name: 'domain_create',
          description: 'Creates an empty domain.',
          input: CreateDomainAction.omit({ type: true }),
        },
        ({ domain }) => ({ type: 'createDomain', domain }),
        { destructiveHint: false },
      ),
      query(
        {
          name: 'domain_focus',
          description:
            'Chooses the domain for later calls of this session that name none. Without a domain, shows the choice.',
          input: z.strictObject({ domain: DomainName.optional() }),
        },
        ({ domain }, call) => {
          if (domain === undefined) return { domain: this.#focus.get(call) ?? null };
          if (!record.hasDomain(domain)) return missingDomain(domain);
          if (this.#focus.set(call, domain)) return { domain };
          return refuse('focus_unavailable', 'This connection has no session to hold a focus.');
        },
      ),
    ];
  }

  #readingTools(): Tool[] {
    const { record } = this.#instance;
    return [
      query(
        {
          name: 'record_get',
          description: 'Reads a document. Changing it needs the revision that this returns.',
          input: z.strictObject({
            ...IN_DOMAIN,
            key: DocumentKey,
            revision: z.int().min(1).optional().describe('An earlier revision to read instead'),
          }),
        },
        this.#inDomain(({ domain, key, revision }) => {
          if (revision === undefined) {
            return record.get(domain, key) ?? missingDocument(domain, key, record.stateOf(domain, key));
          }
          const earlier = record.at(domain, key, revision);
          return earlier?.value === undefined ? missingRevision(domain, key, revision) : { domain, key, ...earlier };
        }),
      ),
      query(
        {
          name: 'record_list',
          description: "Lists a domain's documents in the order of their keys.",
          input: Paging.extend({
            ...IN_DOMAIN,
            prefix: z.string().max(512).default('').describe('Only keys that start with this'),
          }),
        },
        this.#inDomain(({ domain, prefix, ...paging }, call) =>
          this.#page(call, 'documents', ['list', domain, prefix], paging, (page) =>
            record.list(domain, { ...page, prefix }),
          ),
        ),
      ),
      query(
        {
          name: 'record_search',
          description: "Finds a domain's documents whose key or text has all of these words, best match first.",
          input: Paging.extend({
            ...IN_DOMAIN,
            query: z.string().min(1).max(256).describe('Plain words, or their beginnings'),
          }),
        },
        this.#inDomain(({ domain, query: words, ...paging }, call) =>
          this.#page(call, 'documents', ['search', domain, words], paging, (page) =>
            record.search(domain, words, page),
          ),
        ),
      ),
      query(
        {
          name: 'record_history',
          description: "Lists a document's revisions, newest first, with who made each. Works for a deleted one too.",
          input: Paging.extend({ ...IN_DOMAIN, key: DocumentKey }),
        },
        this.#inDomain(({ domain, key, ...paging }, call) => {
          const state = record.stateOf(domain, key);
          if (state.revision === 0) return missingDocument(domain, key, state);
          return this.#page(call, 'revisions', [domain, key], paging, (page) => record.history(domain, key, page));
        }),
      ),
    ];
  }

  #writingTools(): Tool[] {
    const { record } = this.#instance;
    return [
      mutation(
        record,
        {
          name: 'record_put',
          description: 'Creates a document, or replaces it given its current revision.',
          input: PutAction.omit({ type: true }).extend(IN_DOMAIN),
        },
        this.#inDomain((input) => ({ type: 'put', ...input })),
      ),
      mutation(
        record,
        {
          name: 'record_patch',
          description: 'Changes part of a document, given its current revision.',
          input: PatchAction.omit({ type: true }).extend(IN_DOMAIN),
        },
        this.#inDomain((input) => ({ type: 'patch', ...input })),
      ),
      mutation(
        record,
        {
          name: 'record_delete',
          description: 'Deletes a document, given its current revision. Its history stays, and it can be restored.',
          input: DeleteAction.omit({ type: true }).extend(IN_DOMAIN),
        },
        this.#inDomain((input) => ({ type: 'delete', ...input })),
      ),
      mutation(
        record,
        {
          name: 'record_restore',
          description: "Brings back an earlier revision's value as a new revision.",
          input: RestoreAction.omit({ type: true }).extend(IN_DOMAIN),
        },
        this.#inDomain((input) => ({ type: 'restore', ...input })),
      ),
    ];
  }

  /** Settles which domain is meant before `next` runs. */
  #inDomain<Input extends { domain?: string | undefined }, const Value>(
    next: (input: Input & { domain: string }, call: Call) => Value,
  ): (input: Input, call: Call) => Value | Refusal {
    const { record } = this.#instance;
    return (input, call) => {
      const domain = input.domain ?? this.#focus.get(call);
      if (domain === undefined) return refuse('domain_required', 'No domain was named, and none is in focus.');
      return record.hasDomain(domain) ? next({ ...input, domain }, call) : missingDomain(domain);
    };
  }

  /** A page under the name `field`. Its cursor works only for this person, in the list that `of` describes. */
  #page(
    { caller: { member } }: Call,
    field: string,
    of: string[],
    { limit, cursor }: z.infer<typeof Paging>,
    read: (page: PageRequest) => Page<unknown>,
  ): object | Refusal {
    const list = JSON.stringify([field, ...of]);
    const after = cursor === undefined ? undefined : this.#cursors.open(cursor, member.id, list);
    if (cursor !== undefined && after === undefined) {
      return refuse('invalid_arguments', 'That cursor is not one of yours for this list.');
    }
    const { items, next } = read({ limit, after });
    return { [field]: items, nextCursor: next && this.#cursors.seal(next, member.id, list) };
  }
}
