/* What a module's author writes against. Nothing here may import the agent's internals: these types are published. */
import type { z } from 'zod';
import type { Actor } from '../../../contracts/entry.ts';
import type { Applied, RecordAction, RecordDocument } from '../../../contracts/record.ts';
import type { LocalRole } from '../../../contracts/roles.ts';
import type { Page, PageRequest } from '../../record/page.ts';
import type { Receipt } from '../../usage/receipt.ts';

/** The default export of a module. Each key of what it returns names a tool. */
export type Module = (kit: Kit) => Record<string, ModuleTool> | Promise<Record<string, ModuleTool>>;

export interface Kit {
  z: typeof z;
  /** A read. It has no effects. */
  query: Declare<QueryContext>;
  /** A change to the record. Its actions and its outcome commit together, or not at all. */
  mutation: Declare<MutationContext>;
  /** Work with outside effects. After a crash it resumes behind its last committed step. */
  operation: Declare<OperationContext>;
  /** Return this from `run` to answer with MCP content blocks, such as images. */
  content: (...blocks: ContentBlock[]) => Content;
  /** `ctx.usage`, for code that was handed no `ctx`. The receipt goes to the call that led to it. */
  usage: (receipt: Receipt) => Promise<void>;
}

export type Declare<Context> = <
  Input extends z.ZodType = z.ZodObject<{}>,
  Output extends z.ZodType | undefined = undefined,
>(
  spec: ToolSpec<Context, Input, Output>,
) => ModuleTool;

export interface ToolSpec<Context, Input extends z.ZodType, Output extends z.ZodType | undefined> {
  description: string;
  /** An object schema. Other arguments are refused before anything runs. */
  input?: Input;
  /** An object schema, which is published, and which what `run` returns must match. */
  output?: Output;
  /** The least role that may call it. By default `viewer` for a query, else `editor`. */
  role?: LocalRole;
  /** The domain that usage receipts are charged to. By default the `domain` argument, if there is one. */
  domain?: string;
  run: (input: z.output<Input>, ctx: Context) => Returned<NoInfer<Output>>;
}

type Returned<Output> = Output extends z.ZodType ? z.input<Output> | Promise<z.input<Output>> : unknown;

export interface QueryContext {
  /** The verified person who made the call. */
  readonly actor: Readonly<Actor>;
  /** The same after a restart, so it serves as an idempotency key for outside services. */
  readonly operationId: string;
  /** The caller's W3C trace context, if they sent one. Its fields are named as the HTTP headers are. */
  readonly trace: Readonly<{ traceparent: string; tracestate?: string }> | undefined;
  /** Aborts on cancel, or when the call has failed through an error that the module let escape. */
  readonly signal: AbortSignal;
  readonly record: RecordReader;
  readonly progress: (done: number, total?: number, message?: string) => void;
  /** Records what a provider charged. Throws if the receipt is malformed. The promise never rejects. */
  readonly usage: (receipt: Receipt) => Promise<void>;
}

export interface MutationContext extends QueryContext {
  /** Adds an action to those that commit when `run` returns. Until then, reads do not see it. */
  readonly apply: (action: RecordAction) => void;
}

export interface OperationContext extends QueryContext {
  /**
   * Runs `work` and journals how it ended, or, on resuming, gives that outcome again without running it. Mark a step
   * `repeatable` if it is safe to run again after a crash cut it short. Steps go one at a time.
   */
  readonly step: <Value>(
    name: string,
    work: () => Value,
    options?: { repeatable?: boolean },
  ) => Promise<AsJson<Awaited<Value>>>;
  /** A step that changes the record, exactly once. A refused action rejects with an error that has its `code`. */
  readonly apply: (action: RecordAction) => Promise<Applied>;
}

export interface RecordReader {
  get(domain: string, key: string): RecordDocument | undefined;
  /** By key. */
  list(domain: string, page?: PageRequest & { prefix?: string }): Page<RecordDocument>;
  /** Best match first. */
  search(domain: string, words: string, page?: PageRequest): Page<RecordDocument>;
  /** Newest first. */
  history(
    domain: string,
    key: string,
    page?: PageRequest,
  ): Page<Omit<RecordDocument, 'domain' | 'key'> & { change: string }>;
}

/** What is left of a value after a trip through JSON. */
export type AsJson<Value> = Value extends { toJSON(): infer Json }
  ? Json
  : Value extends (...args: never[]) => unknown
    ? undefined
    : Value extends object
      ? { [Key in keyof Value]: AsJson<Value[Key]> }
      : Value;

export type ContentBlock =
  | { type: 'text'; text: string }
  | { type: 'image' | 'audio'; data: string; mimeType: string }
  | { type: 'resource_link'; uri: string; name: string; description?: string; mimeType?: string }
  | { type: 'resource'; resource: { uri: string; mimeType?: string } & ({ text: string } | { blob: string }) };

export class Content {
  readonly blocks: readonly ContentBlock[];

  constructor(blocks: readonly ContentBlock[]) {
    this.blocks = blocks;
  }
}

/** What `query`, `mutation` and `operation` return. */
export interface ModuleTool {
  readonly kind: 'query' | 'mutation' | 'operation';
}
