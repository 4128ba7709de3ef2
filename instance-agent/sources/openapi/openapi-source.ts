import { hash } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { JWK } from 'jose';
import type { Logger } from 'pino';
import type { Dispatcher } from 'undici';
import { signActorAssertion } from '../../../contracts/actor-assertion.ts';
import { describeError } from '../../../contracts/failure.ts';
import { isJsonObject } from '../../../contracts/json.ts';
import type { Limits } from '../../../contracts/limits.ts';
import { type Ending, notStarted } from '../../../contracts/operations.ts';
import { isRefusal, type Refusal, refuse } from '../../../contracts/refusals.ts';
import { personalize } from '../../config/personal.ts';
import type { OpenApiConfig } from '../../config/schema.ts';
import type { Instance } from '../../instance.ts';
import { cancelledBeforeDispatch } from '../../operations/runtime.ts';
import type { Call, Health, Source, SourceListing, Tool } from '../source.ts';
import { ArgumentCheck } from './arguments.ts';
import { send } from './backend.ts';
import { type ApiDocument, isUrl, parseDocument, readBytes } from './document.ts';
import { comparable, type Credentialed, inputSchemaOf, openParameters } from './input-schema.ts';
import { driftOf, parseManifest, type Reviewed } from './manifest.ts';
import { type Entry, readOperation, unlessBroken } from './operations.ts';
import { buildRequest, type Callable } from './request.ts';

/** The files are looked at this often. A document at a URL is fetched again after the second time, or sooner if it failed. */
const LOOK_MS = 1000;
const REFETCH_MS = { working: 300_000, failing: 5000 };

const MAX_DESCRIPTION_LENGTH = 2000;

export interface OpenApiDependencies {
  instance: Instance;
  /** With which the instance vouches for a person to an API. */
  identity: { instanceId: string; privateKey: JWK };
  dispatcher: Dispatcher;
  limits: Limits;
  log: Logger;
}

/** An HTTP API, as far as its manifest has been reviewed against its document. */
export class OpenApiSource implements Source {
  readonly name: string;
  readonly prefix: string;
  readonly expose: Source['expose'];
  readonly #config: OpenApiConfig;
  readonly #dependencies: OpenApiDependencies;
  readonly #closing = new AbortController();
  #tools: Tool[] | undefined;
  #health: Health = { state: 'starting' };
  #loaded = '';

  constructor(name: string, config: OpenApiConfig, dependencies: OpenApiDependencies) {
    this.name = name;
    this.expose = config.expose;
    this.prefix = config.prefix ?? `${name}_`;
    this.#config = config;
    this.#dependencies = dependencies;
  }

  async start(onChange: () => void): Promise<void> {
    const stamp = await this.#stamp();
    await this.#load();
    void this.#watch(stamp, onChange);
  }

  listings(): SourceListing[] {
    return this.#tools ? [{ tools: this.#tools }] : [];
  }

  health(): Health {
    return this.#health;
  }

  obstacle(): Promise<Refusal | undefined> {
    return Promise.resolve(
      this.#tools ? undefined : refuse('source_unavailable', `The description of "${this.name}" cannot be read.`),
    );
  }

  close(): Promise<void> {
    this.#closing.abort();
    return Promise.resolve();
  }

  async #stamp(): Promise<string> {
    const { spec, manifest } = this.#config;
    const stampOf = (file: string) => stat(file).then(({ ctimeMs, size }) => `${ctimeMs} ${size}`, String);
    const period = Math.floor(performance.now() / REFETCH_MS[this.#health.state === 'ready' ? 'working' : 'failing']);
    return `${await stampOf(manifest)} ${isUrl(spec) ? period : await stampOf(spec)}`;
  }

  async #watch(first: string, onChange: () => void): Promise<void> {
    const { signal } = this.#closing;
    for (let seen = first; await sleep(LOOK_MS, true, { signal, ref: false }).catch(() => false);) {
      const stamp = await this.#stamp();
      if (stamp !== seen && (await this.#load()) && !signal.aborted) onChange();
      seen = stamp;
    }
  }

  /** Says whether the tools have changed. A broken edit keeps those that were last good. */
  async #load(): Promise<boolean> {
    const { spec, manifest } = this.#config;
    const { dispatcher, log } = this.#dependencies;
    try {
      const [specBytes, manifestBytes] = await Promise.all([
        readBytes(spec, dispatcher),
        readBytes(manifest, dispatcher),
      ]);
      const loaded = hash('sha256', specBytes) + hash('sha256', manifestBytes);
      if (loaded === this.#loaded && this.#health.state === 'ready') return false;
      const document = await parseDocument(spec, specBytes);
      const faults: string[] = [];
      const onBroken = (error: unknown): void => void faults.push(describeError(error));
      const { added, changed, current } = driftOf(document, parseManifest(manifest, manifestBytes), onBroken);
      const credentialed = credentialedIn(document, this.#config);
      this.#tools = current
        .filter(({ reviewed }) => !reviewed.exclude)
        .flatMap(({ entry, reviewed }) =>
          unlessBroken(() => [this.#tool(document, entry, reviewed, credentialed)], onBroken),
        );
      this.#loaded = loaded;
      this.#health = { state: 'ready', detail: withheld(added, changed, faults) };
      if (this.#health.detail) log.warn({ source: this.name }, `"${this.name}": ${this.#health.detail}`);
      return true;
    } catch (error) {
      const detail = describeError(error);
      if (detail !== this.#health.detail)
        log.error({ source: this.name }, `"${this.name}" cannot be loaded. ${detail}`);
      this.#health = { state: 'failing', detail };
      return false;
    }
  }

  #tool(
    document: ApiDocument,
    entry: Entry,
    { tool: name, access, scope, role, pinned }: Reviewed,
    credentialed: Credentialed,
  ): Tool {
    const operation = readOperation(document, entry);
    const { key, method, summary, deprecated } = operation;
    const parameters = openParameters(operation, credentialed);
    const inputSchema = inputSchemaOf(document, operation, parameters);
    const words = [...new Set([summary, operation.description])]
      .filter(Boolean)
      .join('\n\n')
      .slice(0, MAX_DESCRIPTION_LENGTH);
    const description = [words, deprecated ? `${key} (deprecated)` : key].filter(Boolean).join('\n\n');
    const annotations = { readOnlyHint: access === 'read', ...(method === 'DELETE' && { destructiveHint: true }) };
    const callable = { operation, parameters, credentialed, check: new ArgumentCheck(inputSchema) };
    return {
      definition: { name, description, inputSchema, annotations },
      access,
      scope,
      role,
      pinned,
      run: (call) => this.#run(callable, call),
    };
  }

  async #run(callable: Callable, call: Call): Promise<Ending> {
    const { instance, identity, dispatcher, limits, log } = this.#dependencies;
    const { member } = call.caller;
    const settings = personalize(this.#config, this.name, member, instance);
    if (isRefusal(settings)) return notStarted(settings);
    const request = await buildRequest(callable, call.args);
    if (isRefusal(request)) return notStarted(request);
    if (call.cancelled !== undefined) return cancelledBeforeDispatch(call);
    const assert = settings.assertion
      ? (method: string, path: string) =>
          signActorAssertion(identity, {
            actor: member,
            operationId: call.id,
            audience: settings.baseUrl,
            method,
            path,
          })
      : undefined;
    const onUnreachable = (error: unknown): void =>
      log.warn({ source: this.name, callId: call.id }, `"${this.name}" cannot be reached: ${describeError(error)}`);
    return send(
      { name: this.name, settings, assert, dispatcher, resultBytes: limits.resultBytes, onUnreachable },
      callable.operation,
      request,
      call,
    );
  }
}

function withheld(added: string[], changed: string[], faults: string[]): string | undefined {
  const all = [
    ...added.map((key) => `${key} (new)`),
    ...changed.map((key) => `${key} (changed)`),
    ...faults.map((fault) => `what is broken (${fault})`),
  ];
  if (all.length === 0) return undefined;
  const more = all.length > 10 ? ` and ${all.length - 10} more` : '';
  return `Withheld until reviewed: ${all.slice(0, 10).join(', ')}${more}. Run "postern openapi generate" again, and read what changed.`;
}

function credentialedIn(document: ApiDocument, { headers, query }: OpenApiConfig): Credentialed {
  const { components, securityDefinitions } = document.root;
  const declared = isJsonObject(components) ? components.securitySchemes : securityDefinitions;
  const schemes = Object.values(isJsonObject(declared) ? declared : {}).filter(isJsonObject);
  const named = (location: string, configured: string[]): Set<string> =>
    new Set(
      [...configured, ...schemes.filter((scheme) => scheme.in === location).map(({ name }) => String(name))].map(
        comparable,
      ),
    );
  const cookie = Object.entries(headers).find(([name]) => comparable(name) === 'cookie')?.[1] ?? '';
  return {
    path: new Set(),
    query: named('query', Object.keys(query)),
    header: named('header', Object.keys(headers)),
    cookie: named(
      'cookie',
      cookie.split(';').map((pair) => pair.replace(/=.*/s, '').trim()),
    ),
  };
}
