/* The record's rules, without I/O. */
import type { Provenance } from '../../contracts/exchange.ts';
import { describeError } from '../../contracts/failure.ts';
import { nestsDeeperThan } from '../../contracts/json-text.ts';
import { MAX_VALUE_BYTES, MAX_VALUE_DEPTH, type RecordAction } from '../../contracts/record.ts';
import { isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import { mergePatch } from './merge-patch.ts';

/** The type of entry that each change to a document leaves. */
export const DOCUMENT_EVENTS = {
  put: 'record.put',
  patch: 'record.patched',
  delete: 'record.deleted',
  restore: 'record.restored',
} as const;

export type DocumentAction = Exclude<RecordAction, { type: 'createDomain' }>;

/** Carries the whole new value, so any revision can be read from its entry alone. A delete has none. */
export interface DocumentEvent {
  type: (typeof DOCUMENT_EVENTS)[DocumentAction['type']];
  data: {
    domain: string;
    key: string;
    revision: number;
    value?: unknown;
    restoredFrom?: number;
    importedFrom?: Provenance;
  };
}

/** A key's latest revision. Without a value the document was deleted or, at revision 0, never written. */
export interface DocumentState {
  revision: number;
  value?: unknown;
}

export const UNWRITTEN: DocumentState = { revision: 0 };

export function evolve({ data: { revision, value } }: DocumentEvent): DocumentState {
  return { revision, value };
}

/** `valueAt` gives the value that the document had at an earlier revision, if it had one. */
export function decide(
  state: DocumentState,
  action: DocumentAction,
  valueAt: (revision: number) => unknown,
): DocumentEvent | Refusal {
  const { type, domain, key } = action;
  if (state.value === undefined && (type === 'patch' || type === 'delete')) return missingDocument(domain, key, state);
  const change = checkRevision(state, action) ?? changeOf(state, action, valueAt);
  if (isRefusal(change)) return change;
  return { type: DOCUMENT_EVENTS[type], data: { domain, key, revision: state.revision + 1, ...change } };
}

export function missingDomain(domain: string): Refusal {
  return refuse('domain_unknown', `There is no domain "${domain}".`);
}

export function missingDocument(domain: string, key: string, { revision }: DocumentState): Refusal {
  const cause = revision === 0 ? 'does not exist' : `was deleted at revision ${revision}`;
  return refuse('document_unknown', `"${key}" in ${domain} ${cause}.`);
}

export function missingRevision(domain: string, key: string, revision: number): Refusal {
  return refuse('revision_unknown', `"${key}" in ${domain} has no value at revision ${revision}.`);
}

function checkRevision({ revision, value }: DocumentState, action: DocumentAction): Refusal | undefined {
  const { domain, key, expectedRevision: expected } = action;
  if (expected === revision || (value === undefined && !expected)) return undefined;
  const given = expected === undefined ? 'no expectedRevision was given' : `expectedRevision was ${expected}`;
  const state = value !== undefined ? 'is' : revision === 0 ? 'does not exist, so it is' : 'was deleted';
  return refuse('revision_conflict', `"${key}" in ${domain} ${state} at revision ${revision}, and ${given}.`);
}

function changeOf(
  state: DocumentState,
  action: DocumentAction,
  valueAt: (revision: number) => unknown,
): Pick<DocumentEvent['data'], 'value' | 'restoredFrom'> | Refusal {
  if (action.type === 'delete') return {};
  if (action.type === 'put') return storable(action.value);
  if (action.type === 'patch') {
    const patch = storable(action.patch);
    return isRefusal(patch) ? patch : storable(mergePatch(state.value, patch.value));
  }
  const value = valueAt(action.revision);
  if (value === undefined) return missingRevision(action.domain, action.key, action.revision);
  return { value, restoredFrom: action.revision };
}

/** The value as the journal will hold it. A module can hand over anything, such as a BigInt or a cycle. */
function storable(value: unknown): { value: unknown } | Refusal {
  let json: string | undefined;
  try {
    json = JSON.stringify(value);
  } catch (error) {
    return refuse('invalid_arguments', `The value is not JSON: ${describeError(error)}.`);
  }
  if (json === undefined) return refuse('invalid_arguments', 'The value is not JSON.');
  const bytes = Buffer.byteLength(json);
  if (bytes > MAX_VALUE_BYTES) {
    return refuse('value_too_large', `The value is ${bytes} bytes as JSON, and the limit is ${MAX_VALUE_BYTES}.`);
  }
  if (nestsDeeperThan(json, MAX_VALUE_DEPTH)) {
    return refuse('value_too_large', `The value nests deeper than the limit of ${MAX_VALUE_DEPTH} levels.`);
  }
  return { value: JSON.parse(json) };
}
