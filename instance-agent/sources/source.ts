/* What the pipeline asks of a source, and what it gives one. */
import type { Member, Rule } from '../../contracts/access.ts';
import type { ClientContext, Question, RpcError } from '../../contracts/calls.ts';
import type { Via } from '../../contracts/entry.ts';
import type { JsonObject } from '../../contracts/json.ts';
import type { Definition } from '../../contracts/manifest.ts';
import type { Ending, Progress } from '../../contracts/operations.ts';
import type { Refusal } from '../../contracts/refusals.ts';
import type { Transaction } from '../../journal/journal.ts';
import type { Author } from '../people/people.ts';

/** A person, resolved, with what their connection lets them ask for. */
export interface Caller {
  /** With the role that this connection has, which may be lower than the person's own. */
  member: Member;
  scopes: readonly string[];
  via: Via;
  /** The gateway's token or grant. Absent for a local client. */
  grant?: string | undefined;
  /** The most that the connection may be, where it was pinned. */
  roleCap?: Rule['role'] | undefined;
}

export type Answer = { result: JsonObject } | { error: RpcError };

/** One running call, as its source sees it. */
export interface Call {
  readonly id: string;
  readonly caller: Caller;
  readonly client: ClientContext;
  /** For entries that the call appends. */
  readonly author: Author;
  /** Whether the call counts as a write, after config has had its say. */
  readonly writes: boolean;
  /** The params of the MCP request, as the client sent them. */
  readonly params: JsonObject;
  readonly args: JsonObject;
  /** Says who cancelled the call, once someone has. */
  readonly cancelled: string | undefined;
  /** Aborts on cancel. Costs a few microseconds to make: on the hot path use `onCancel`. */
  readonly signal: AbortSignal;
  /** Returns the function that removes the listener. */
  onCancel(listener: () => void): () => void;
  progress(progress: Progress): void;
  /** Sends a notification, such as a log message, to whoever is waiting on the call. */
  notify(method: string, params: JsonObject): void;
  /** Asks the person who made the call. Resolves with an error if they cannot or do not answer. */
  ask(key: string, question: Question): Promise<Answer>;
  /** Takes back a question whose answer is no longer wanted. */
  withdrawQuestion(key: string): void;
  /** Says that the work will take long, so that a client which polls tasks by itself gets its task now. */
  expectLong(): void;
  /** Commits to the journal, unless the call has been cancelled or has ended by then: in that case it rejects. */
  commit<Value>(work: (tx: Transaction) => Value): Promise<Value>;
  /** Like `commit`, and ends the call in the same transaction, so that its change and its outcome stand or fall together. */
  conclude(work: (tx: Transaction) => Ending): Promise<Ending>;
}

export interface Tool {
  /** As the source has it. The catalogue gives it its public name. */
  definition: Definition;
  access: Rule['access'];
  /** The least role, where it is not the default for `access`. */
  role?: Rule['role'] | undefined;
  /** What a token needs, where that is not `access`. */
  scope?: Rule['scope'];
  /** Listed even where its source is reached by search. */
  pinned?: boolean | undefined;
  /** After a crash the tool may be run again from the start: it repeats no effect. */
  resumable?: boolean;
  /** A sentence on what an operation is known to have done, for when it cannot be resumed. */
  progressMade?: ((operationId: string) => string | undefined) | undefined;
  /** Ends the call in every expected case, a cancel included. A throw fails the call. */
  run(call: Call): Promise<Ending>;
}

export interface SourceListing {
  /** Set when the list applies to one person only. */
  personId?: string | undefined;
  tools: Tool[];
  prompts?: Definition[] | undefined;
  instructions?: string | undefined;
  /** The URIs and URI templates by which a request finds this source. Absent if it has no resources. */
  resources?: string[] | undefined;
  logs?: boolean | undefined;
}

/** For the owner: `detail` may quote a server. */
export interface Health {
  state: 'starting' | 'ready' | 'failing';
  detail?: string | undefined;
}

export interface Source {
  readonly name: string;
  /** Goes before the name of each tool. */
  readonly prefix: string;
  /** Whether its tools are listed or found by search. By default that depends on how many there are. */
  readonly expose?: 'all' | 'search' | undefined;
  /** Resolves once the source has its first list, or has failed to get one. Never rejects. */
  start(onChange: () => void): Promise<void>;
  listings(): SourceListing[];
  health?(): Health;
  /** Tries to get this person a list of the source's tools if they have none, and says why if it cannot. */
  obstacle?(member: Member): Promise<Refusal | undefined>;
  /** Serves an MCP request about prompts or resources. Names and URIs are the source's own. */
  request?(method: string, params: JsonObject, call: Call): Promise<Ending>;
  /** Has changes to a resource announced, for a while. Listeners renew it. */
  subscribe?(member: Member, uri: string): Promise<Answer | Refusal>;
  close(): Promise<void>;
}
