import { basename, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { isSpecType } from '@modelcontextprotocol/client';
import type { Logger } from 'pino';
import { type Question, RPC_ERRORS } from '../../../contracts/calls.ts';
import { describeError } from '../../../contracts/failure.ts';
import { isJsonObject } from '../../../contracts/json.ts';
import type { Limits } from '../../../contracts/limits.ts';
import type { Definition } from '../../../contracts/manifest.ts';
import { type Ending, notStarted } from '../../../contracts/operations.ts';
import { isRefusal } from '../../../contracts/refusals.ts';
import type { McpServerConfig } from '../../config/schema.ts';
import type { Instance } from '../../instance.ts';
import { cancelledBeforeDispatch } from '../../operations/runtime.ts';
import type { Answer, Call, Source, SourceListing, Tool } from '../source.ts';
import { Child, type ChildLimit, Children, type Launch } from './children.ts';
import { Connection } from './connection.ts';
import { endingOf, presentable } from './endings.ts';
import type { Reaper } from './reaper.ts';
import { Session } from './session.ts';
import { openStdioWire } from './stdio-wire.ts';
import { Turns } from './turns.ts';

/** A call waits out a backoff up to this long, rather than being refused. */
const PATIENCE_MS = 2000;

export interface McpSourceDependencies {
  instance: Instance;
  childLimit: ChildLimit;
  reaper: Reaper;
  limits: Limits;
  log: Logger;
}

/** A wrapped MCP server. */
export class McpSource implements Source {
  readonly name: string;
  readonly prefix: string;
  readonly #config: McpServerConfig;
  readonly #dependencies: McpSourceDependencies;
  readonly #children: Children;
  readonly #turns: Turns;
  #tools: Tool[] = [];

  constructor(name: string, config: McpServerConfig, dependencies: McpSourceDependencies) {
    this.name = name;
    this.prefix = config.prefix ?? `${name}_`;
    this.#config = config;
    this.#dependencies = dependencies;
    this.#turns = new Turns(config.writes);
    const { childLimit: limit, log } = dependencies;
    this.#children = new Children({ source: name, idleSeconds: config.idleSeconds, limit, log });
  }

  /** The list comes from the owner's child, which then stays theirs. */
  async start(onChange: () => void): Promise<void> {
    const child = this.#children.hold(this.#keyOf(this.#dependencies.instance.people.owner().id), this.#launch);
    if (isRefusal(child)) return;
    try {
      const listed = await (await child.session).list('tools/list', 'tools');
      this.#tools = listed.filter((tool) => isSpecType.Tool(tool)).map((tool) => this.#tool(tool));
      onChange();
    } catch (error) {
      this.#dependencies.log.warn(
        { source: this.name },
        `"${this.name}" gave no list of tools. ${describeError(error)}`,
      );
    } finally {
      this.#children.release(child);
    }
  }

  listings(): SourceListing[] {
    return [{ tools: this.#tools }];
  }

  close(): Promise<void> {
    return this.#children.close();
  }

  #tool(definition: Definition): Tool {
    const readOnly = isJsonObject(definition.annotations) && definition.annotations.readOnlyHint === true;
    return { definition, access: readOnly ? 'read' : 'write', run: (call) => this.#run(definition.name, call) };
  }

  async #run(name: string, call: Call): Promise<Ending> {
    const key = this.#keyOf(call.caller.member.id);
    const backoffMs = this.#children.backoffMs(key);
    if (backoffMs > PATIENCE_MS) return notStarted(this.#children.unavailable());
    if (backoffMs > 0) await sleep(backoffMs);
    const child = this.#children.hold(key, this.#launch);
    if (isRefusal(child)) return notStarted(child);
    try {
      // The turn is taken after the start, which may take longer than a turn lasts.
      const session = await child.session.catch(() => undefined);
      const ending = await this.#turns.take(call, async () => {
        if (call.cancelled !== undefined) return undefined;
        if (!session || session.connection.closed !== undefined) return notStarted(this.#children.unavailable());
        const response = await session.call(
          'tools/call',
          { name, arguments: call.params.arguments, _meta: call.params._meta },
          call,
        );
        child.answered ||= !('lost' in response);
        const shown = 'result' in response ? { result: presentable(response.result) } : response;
        return endingOf(shown, call, this.#dependencies.limits.resultBytes);
      });
      return ending ?? cancelledBeforeDispatch(call);
    } finally {
      this.#children.release(child);
    }
  }

  #keyOf(personId: string): string {
    return this.#config.isolation === 'shared' ? 'shared' : personId;
  }

  readonly #launch: Launch = (onClose) => {
    const { reaper, limits } = this.#dependencies;
    const { command, args, env, cwd, roots } = this.#config;
    const connection = new Connection(
      (listener) => openStdioWire({ command, args, env, cwd }, listener, reaper, limits.resultBytes),
      {
        onQuestion: (question) => Promise.resolve(this.#answer(question)),
        onNotification: () => {},
        onClose,
      },
    );
    return new Child(connection, Session.open(connection, Array.isArray(roots) ? { roots: {} } : {}));
  };

  /** Roots come from the owner's config. A server may take them as its allowed folders, so a caller's would widen it. */
  #answer({ method }: Question): Answer {
    const { roots, cwd = '.' } = this.#config;
    if (method !== 'roots/list' || !Array.isArray(roots)) {
      return { error: { code: RPC_ERRORS.methodNotFound, message: 'Method not found' } };
    }
    const uriOf = (root: string): string =>
      root.startsWith('file://') ? root : pathToFileURL(resolve(cwd, root)).href;
    return { result: { roots: roots.map((root) => ({ uri: uriOf(root), name: basename(root) })) } };
  }
}
