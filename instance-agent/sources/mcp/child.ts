import { basename, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { type Question, RPC_ERRORS } from '../../../contracts/calls.ts';
import type { JsonObject } from '../../../contracts/json.ts';
import { isQuieter } from '../../../contracts/logging.ts';
import { missingCapability } from '../../../contracts/questions.ts';
import type { McpServerConfig } from '../../config/schema.ts';
import type { Answer, Call } from '../source.ts';
import { Connection } from './connection.ts';
import { Session } from './session.ts';
import { Subscriptions } from './subscriptions.ts';
import type { Wire, WireListener } from './wire.ts';

/** A server of the 2025 era is greeted once for all of a person's clients, so it is told all that any of them may do. */
const CAPABILITIES = {
  elicitation: { form: {}, url: {} },
  sampling: { tools: {} },
  extensions: { 'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] } },
};

const ROOTS: Question = { method: 'roots/list' };
const QUESTIONS = new Set(['elicitation/create', 'sampling/createMessage', ROOTS.method]);

/** A client's roots are asked for again after this long, and a server gets this long to take up new ones. */
const ROOTS_KEEP_MS = 30_000;
const ROOTS_SETTLE_MS = 200;

/** A server that has this many questions open is not asking a person. */
const MAX_QUESTIONS = 256;

const declined = (message: string): Answer => ({ error: { code: RPC_ERRORS.methodNotFound, message } });

export interface ChildOptions {
  openWire: (listener: WireListener) => Wire;
  config: Pick<McpServerConfig, 'roots' | 'isolation'> & { cwd?: string | undefined };
  /** A notification that belongs to no call. */
  onAnnouncement: (method: string, params: JsonObject) => void;
  onClose: (cause: string) => void;
}

/** One running server or HTTP session, and what it says by itself. */
export class Child {
  readonly connection: Connection;
  readonly session: Promise<Session>;
  readonly subscriptions = new Subscriptions();
  readonly startedAt = performance.now();
  /** The answer to `roots/list`, unless the caller is to give it. A server may take roots as its allowed folders. */
  readonly configuredRoots: Answer | undefined;
  users = 0;
  usedAt = performance.now();
  /** It has been sent a call, so it may hold something of its person's. */
  used = false;
  answered = false;
  stopping = false;
  readonly #options: ChildOptions;
  readonly #asked = new Map<unknown, { call: Call; key: string }>();
  #questions = 0;
  #logLevel: string | undefined;
  #clientRoots: { client: string; at: number; answer: Answer } | undefined;

  constructor(options: ChildOptions) {
    const { roots, cwd = '.' } = options.config;
    this.#options = options;
    this.configuredRoots =
      roots === 'client' ? undefined : roots ? { result: rootsResult(roots, cwd) } : declined('No roots are set.');
    this.connection = new Connection(options.openWire, {
      onQuestion: (question, id) => this.#onQuestion(question, id),
      onNotification: (method, params) => this.#onNotification(method, params),
      onClose: options.onClose,
    });
    this.session = Session.open(this.connection, {
      ...CAPABILITIES,
      roots: roots && { listChanged: roots === 'client' },
    });
  }

  get idle(): boolean {
    return this.users === 0 && !this.subscriptions.wanted;
  }

  /** Gives a server of the 2025 era what a newer one would read from the request itself. */
  async prepare(session: Session, call: Call): Promise<void> {
    const { logLevel, capabilities, session: sessionId } = call.client;
    // The server serves all of a person's clients, so it is set to the most talkative level, and each gets its share.
    if (logLevel && session.offers('logging') && (!this.#logLevel || isQuieter(this.#logLevel, logLevel))) {
      this.#logLevel = logLevel;
      await session.request('logging/setLevel', { level: logLevel }, { timeoutMs: 2000 });
    }
    if (this.configuredRoots) return;
    const client = JSON.stringify([call.caller.member.id, call.caller.grant, call.caller.via, sessionId]);
    const known = this.#clientRoots;
    if (known?.client === client && performance.now() - known.at < ROOTS_KEEP_MS) return;
    const answer = missingCapability(ROOTS, capabilities) ? { result: { roots: [] } } : await call.ask('roots', ROOTS);
    this.#clientRoots = { client, at: performance.now(), answer };
    if (JSON.stringify(answer) === JSON.stringify(known?.answer)) return;
    this.connection.notify('notifications/roots/list_changed');
    await sleep(ROOTS_SETTLE_MS);
  }

  /** The calls that a message without an address may be for. On a shared server those must all be one person's. */
  #addressees(): Call[] {
    const { calls } = this.connection;
    return calls.every((call) => call.caller.member.id === calls[0]?.caller.member.id) ? calls : [];
  }

  async #onQuestion(question: Question, id: unknown): Promise<Answer> {
    if (!QUESTIONS.has(question.method)) return declined('Method not found');
    if (question.method === ROOTS.method)
      return this.configuredRoots ?? this.#clientRoots?.answer ?? { result: { roots: [] } };
    if (this.#asked.size >= MAX_QUESTIONS) return declined('Too many questions are open.');
    const able = this.#addressees().filter((call) => !missingCapability(question, call.client.capabilities));
    const busy = new Set([...this.#asked.values()].map(({ call }) => call));
    const call = able.find((each) => !busy.has(each)) ?? able[0];
    if (!call) return declined(`There is no one caller whose client supports ${question.method}.`);
    const key = `question-${++this.#questions}`;
    this.#asked.set(id, { call, key });
    return call.ask(key, question).finally(() => this.#asked.delete(id));
  }

  #onNotification(method: string, params: JsonObject): void {
    if (method === 'notifications/cancelled') {
      const asked = this.#asked.get(params.requestId);
      asked?.call.withdrawQuestion(asked.key);
    } else if (method === 'notifications/message' || method === 'notifications/elicitation/complete') {
      const [call] = this.#addressees();
      if (call) call.notify(method, params);
      else if (this.#options.config.isolation === 'person') this.#options.onAnnouncement(method, params);
    } else this.#options.onAnnouncement(method, params);
  }
}

function rootsResult(roots: string[], cwd: string): JsonObject {
  const uriOf = (root: string): string => (root.startsWith('file://') ? root : pathToFileURL(resolve(cwd, root)).href);
  return { roots: roots.map((root) => ({ uri: uriOf(root), name: basename(root) })) };
}
