import { setTimeout as sleep } from 'node:timers/promises';
import { checkAccess, type Member, readRule } from '../../../contracts/access.ts';
import { RPC_ERRORS } from '../../../contracts/calls.ts';
import type { Entry } from '../../../contracts/entry.ts';
import { isJsonObject, type JsonObject } from '../../../contracts/json.ts';
import { LOCAL_SCOPES } from '../../../contracts/local-calls.ts';
import type { Definition } from '../../../contracts/manifest.ts';
import { type Ending, notStarted } from '../../../contracts/operations.ts';
import { isRefusal, type Refusal } from '../../../contracts/refusals.ts';
import { textResult } from '../../../contracts/results.ts';
import { within } from '../../../contracts/waiting.ts';
import { usesCredentials } from '../../config/personal.ts';
import type { McpServerConfig } from '../../config/schema.ts';
import { cancelledBeforeDispatch } from '../../operations/runtime.ts';
import type { Answer, Call, Health, Source, SourceListing, Tool } from '../source.ts';
import type { Child } from './child.ts';
import { type Conclusion, converse, needsLegacyTask } from './conversation.ts';
import { endingOf, presentable } from './endings.ts';
import { COMMON } from './offerings.ts';
import { Servers, type ServersDependencies } from './servers.ts';
import { NeedsSignIn, type Session } from './session.ts';

/** After a cancel, a server that does not answer a ping in this time is hung. */
const PING_MS = 3000;

/** A call of a tool that is not listed waits this long for its server's list. */
const LIST_WAIT_MS = 15_000;

/** While a list is missing, it is tried for this often, within the server's backoff. */
const RETRY_MS = 1000;

/** A wrapped MCP server, over stdio or HTTP. */
export class McpSource implements Source {
  readonly name: string;
  readonly prefix: string;
  readonly expose: Source['expose'];
  readonly #dependencies: ServersDependencies;
  readonly #servers: Servers;
  readonly #config: McpServerConfig;
  readonly #closing = new AbortController();
  #stopWatching = (): void => {};

  constructor(name: string, config: McpServerConfig, dependencies: ServersDependencies) {
    this.name = name;
    this.expose = config.expose;
    this.prefix = config.prefix ?? `${name}_`;
    this.#dependencies = dependencies;
    this.#servers = new Servers(name, config, dependencies);
    this.#config = config;
  }

  /** The common list comes from the owner's child, which then stays theirs. */
  async start(onChange: () => void): Promise<void> {
    const { journal, people } = this.#dependencies.instance;
    this.#forgetStale();
    this.#servers.onChange = onChange;
    this.#stopWatching = journal.onCommitted((entries) => this.#peopleChanged(entries));
    if (this.#servers.personal) await this.#learnMissing();
    else await this.#servers.learnFrom(people.owner());
    const stray = this.#strayNames();
    if (stray) this.#dependencies.log.warn({ source: this.name }, `"${this.name}": ${stray}`);
    void this.#keepTrying();
  }

  listings(): SourceListing[] {
    const listed = this.#servers.offerings.all().map(([audience, { tools, ...rest }]) => ({
      ...rest,
      personId: audience === COMMON ? undefined : audience,
      tools: tools.filter(({ name }) => this.#isOffered(name)).map((tool) => this.#tool(tool)),
    }));
    return usesCredentials(this.#config) ? [{ tools: [this.#howToConnect()] }, ...listed] : listed;
  }

  health(): Health {
    const { personal, children, offerings } = this.#servers;
    // A server that starts and then cannot list is not mended by starting again.
    if (children.lastFailure && !personal && offerings.all().length === 0) return children.lastFailure;
    if (children.health.state === 'ready') return { state: 'ready', detail: this.#strayNames() };
    if (!personal || children.health.state !== 'starting') return children.health;
    return { state: 'ready', detail: offerings.all().length === 0 ? 'Nobody has set its credential yet.' : undefined };
  }

  async obstacle(member: Member): Promise<Refusal | undefined> {
    const settings = this.#servers.settingsFor(member);
    if (isRefusal(settings)) return settings;
    const audience = this.#servers.personal ? member.id : COMMON;
    if (!this.#servers.offerings.has(audience)) await within(LIST_WAIT_MS, this.#servers.learnFrom(member));
    return this.#servers.offerings.has(audience)
      ? undefined
      : this.#servers.children.unavailable(this.#servers.keyOf(member.id));
  }

  request(method: string, params: JsonObject, call: Call): Promise<Ending> {
    return this.#run(call, method, { ...params, _meta: call.params._meta });
  }

  async subscribe(member: Member, uri: string): Promise<Answer | Refusal> {
    return this.#servers.use(member, async (child, session): Promise<Answer> => {
      if (!session.offers('resources', 'subscribe')) {
        return {
          error: {
            code: RPC_ERRORS.invalidParams,
            message: `"${this.name}" does not announce changes to its resources.`,
          },
        };
      }
      const response = await child.subscriptions.renew(session, uri);
      return 'lost' in response
        ? { error: { code: RPC_ERRORS.internal, message: 'The server did not take the subscription.' } }
        : response;
    });
  }

  close(): Promise<void> {
    this.#closing.abort();
    this.#stopWatching();
    this.#servers.onChange = () => {};
    return this.#servers.children.close();
  }

  /** These lists use the server's own names, so they apply before anything is renamed, and no policy undoes them. */
  #isOffered(name: string): boolean {
    const { disabledTools, enabledTools } = this.#config;
    return !disabledTools.includes(name) && !disabledTools.includes('*') && (enabledTools?.includes(name) ?? true);
  }

  /** A mistyped name in `disabledTools` would leave its tool open without a word. */
  #strayNames(): string | undefined {
    const tools = this.#servers.offerings.all().flatMap(([, offering]) => offering.tools);
    const stray = this.#config.disabledTools.filter(
      (name) => name !== '*' && !tools.some((tool) => tool.name === name),
    );
    if (tools.length === 0 || stray.length === 0) return undefined;
    return `"disabledTools" names what the server does not have: ${stray.join(', ')}. Check the spelling.`;
  }

  #tool(tool: Definition): Tool {
    const readOnly = isJsonObject(tool.annotations) && tool.annotations.readOnlyHint === true;
    return {
      // Postern drives the task, so to clients it is an ordinary tool.
      definition: needsLegacyTask(tool) ? { ...tool, execution: { taskSupport: 'forbidden' } } : tool,
      access: readOnly ? 'read' : 'write',
      run: (call) => {
        const { arguments: args, _meta } = call.params;
        return this.#run(call, 'tools/call', { name: tool.name, arguments: args, _meta }, tool);
      },
    };
  }

  /** All that someone without the source's credential sees of it. */
  #howToConnect(): Tool {
    const description = `The tools of "${this.name}" need a credential of your own. Call this to learn how to get it set.`;
    return {
      definition: {
        name: 'how_to_connect',
        description,
        inputSchema: { type: 'object' },
        annotations: { readOnlyHint: true },
      },
      access: 'read',
      run: async ({ caller }) => {
        const obstacle = await this.obstacle(caller.member);
        return obstacle
          ? notStarted(obstacle)
          : { status: 'succeeded', result: textResult('It is set. List the tools again.') };
      },
    };
  }

  async #run(call: Call, method: string, params: JsonObject, tool?: Definition, retried = false): Promise<Ending> {
    const { member } = call.caller;
    const key = this.#servers.keyOf(member.id);
    const { children } = this.#servers;
    // The turn is taken after the start, which may take longer than a turn lasts.
    const concluded = await this.#servers.use(member, async (child, session) => {
      if (!session.modern) await child.prepare(session, call);
      const conclusion = await this.#dependencies.turns.take(
        this.name,
        this.#config.writes,
        call,
        async (): Promise<Conclusion | undefined> => {
          if (call.cancelled !== undefined) return undefined;
          if (child.stopping) return { lost: 'stale' };
          child.used = true;
          return converse({ session, call, method, params, tool, roots: child.configuredRoots });
        },
      );
      if (conclusion) this.#assess(key, child, session, conclusion);
      return conclusion;
    });
    if (!concluded) return cancelledBeforeDispatch(call);
    if (isRefusal(concluded)) return notStarted(concluded);
    const lost = 'lost' in concluded ? concluded.lost : undefined;
    if (lost === 'stale' && !retried) return this.#run(call, method, params, tool, true);
    if (lost === 'stale' || lost === 'unsent' || lost === 'unauthorized') return notStarted(children.unavailable(key));
    const shown = tool && 'result' in concluded ? { result: presentable(concluded.result) } : concluded;
    return endingOf(shown, method, call, this.#dependencies.limits.resultBytes);
  }

  /** Draws what a call's end says about its server. */
  #assess(key: string, child: Child, session: Session, conclusion: Conclusion): void {
    const { children } = this.#servers;
    if (!('lost' in conclusion)) child.answered = true;
    else if (conclusion.lost === 'stale') children.retire(key, child);
    else if (conclusion.lost === 'unauthorized' && child.users === 1) children.fail(key, child, new NeedsSignIn());
    else if (conclusion.lost === 'unsent')
      this.#dependencies.log.warn(
        { source: this.name },
        `"${this.name}" did not take a call. ${conclusion.cause ?? ''}`,
      );
    else if (conclusion.lost === 'cancelled') void this.#restartIfHung(key, child, session);
  }

  /**
   * A server that answers nothing may be hung, or deep in a long call. So it is judged only after someone has given up
   * on it, and is not stopped while it has a write.
   */
  async #restartIfHung(key: string, child: Child, session: Session): Promise<void> {
    const response = await session.request(session.modern ? 'server/discover' : 'ping', {}, { timeoutMs: PING_MS });
    if (!('lost' in response) || response.lost !== 'timeout') return;
    if (child.connection.calls.some((call) => call.writes)) this.#servers.children.retire(key, child);
    else this.#servers.children.fail(key, child, 'It stopped answering.');
  }

  #peopleChanged(entries: readonly Entry[]): void {
    const changes = entries.filter(({ type }) => type.startsWith('credential.') || type.startsWith('person.'));
    if (changes.length === 0) return;
    for (const { type, data } of changes) {
      const affected = type === 'person.removed' || (this.#servers.personal && type.startsWith('credential.'));
      if (affected && typeof data.personId === 'string') this.#servers.children.retire(data.personId);
    }
    if (this.#forgetStale()) this.#servers.onChange();
    void this.#learnMissing();
  }

  /** An offering is forgotten when its person has gone, or the settings that it was learned with have changed. */
  #forgetStale(): boolean {
    const { people } = this.#dependencies.instance;
    const members = people.list();
    return this.#servers.offerings.keepOnly((audience, settings) => {
      const member =
        audience === COMMON && !this.#servers.personal ? people.owner() : members.find(({ id }) => id === audience);
      return member !== undefined && (settings === undefined || settings === this.#servers.digestFor(member));
    });
  }

  async #learnMissing(): Promise<void> {
    const { people } = this.#dependencies.instance;
    const { personal, offerings } = this.#servers;
    if (!personal) return offerings.has(COMMON) ? undefined : this.#servers.learnFrom(people.owner());
    for (const member of people.list()) {
      if (this.#closing.signal.aborted) return;
      if (offerings.has(member.id) || checkAccess(member, LOCAL_SCOPES, readRule(this.name), '')) continue;
      if (!isRefusal(this.#servers.settingsFor(member))) await this.#servers.learnFrom(member);
    }
  }

  async #keepTrying(): Promise<void> {
    const { signal } = this.#closing;
    while (await sleep(RETRY_MS, true, { signal, ref: false }).catch(() => false)) await this.#learnMissing();
  }
}
