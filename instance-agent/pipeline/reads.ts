/* Resources, prompts and completion. They are reads of a source, under the same roles and scopes as its tools. */
import { z } from 'zod';
import { checkAccess, readRule } from '../../contracts/access.ts';
import { done, type Outcome, RPC_ERRORS } from '../../contracts/calls.ts';
import { isJsonObject, type JsonObject } from '../../contracts/json.ts';
import type { Ending } from '../../contracts/operations.ts';
import { isRefusal, type Refusal } from '../../contracts/refusals.ts';
import { within } from '../../contracts/waiting.ts';
import type { Catalogue } from '../catalogue/catalogue.ts';
import type { Route } from '../catalogue/resource-routes.ts';
import type { AgentConfig } from '../config/schema.ts';
import type { Cursors } from '../sources/builtin/cursors.ts';
import type { Call, Caller, Source } from '../sources/source.ts';
import { attend, type Attending, continuation } from './attend.ts';
import type { OpenCall } from './open-call.ts';
import type { Method } from './pipeline.ts';

/** These results have no form for a handle, so a request that takes longer than this is given up. */
const PATIENCE_MS = 10 * 60_000;

/** One source that is slow to list must not cost a client the resources of the others. */
const LIST_PATIENCE_MS = 10_000;

/** The source at which a list goes on, and that source's own cursor. */
const Position = z.tuple([z.string(), z.string().nullable()]);

const invalid = (message: string, data?: unknown) => ({ code: RPC_ERRORS.invalidParams, message, data });
const failed = (message: string, data?: unknown): Ending => ({ status: 'failed', error: invalid(message, data) });

function refusalAt({ member, scopes }: Caller, { name }: Source, what: string): Refusal | undefined {
  return checkAccess(member, scopes, readRule(name), what);
}

/** Where a URI may be found, of the sources that the caller may read. */
export function readableRoutes(catalogue: Catalogue, caller: Caller, uri: string): Route[] | Refusal {
  const routes = catalogue.routes(caller.member.id).find(uri);
  const readable = routes.filter(({ source }) => !refusalAt(caller, source, ''));
  const [first] = routes;
  return (readable.length === 0 && first && refusalAt(caller, first.source, 'That resource')) || readable;
}

export interface ReadsOptions extends Attending {
  catalogue: Catalogue;
  cursors: Cursors;
  config: () => AgentConfig;
}

export function readMethods(options: ReadsOptions): [string, Method][] {
  const { catalogue, cursors, runtime, config } = options;

  /** Runs a request as an operation, so that it can ask questions, be cancelled and be audited like any other. */
  async function perform(
    call: OpenCall,
    method: string,
    source: Source | undefined,
    run: (running: Call) => Promise<Ending>,
  ) {
    const { id, caller, client, params } = call;
    const callable = { name: method, rule: readRule(source?.name ?? null), run };
    const operation =
      continuation(runtime, call, method) ??
      runtime.start({ id, callable, caller, client, params }, config().audit === 'all');
    return 'ending' in operation ? attend(options, call, operation, PATIENCE_MS, 'give up') : operation;
  }

  const ask = (source: Source, method: string, params: JsonObject, call: Call): Promise<Ending> =>
    source.request?.(method, params, call) ?? Promise.resolve(failed('Not found'));

  function list(method: string, field: string, uriField: string): [string, Method] {
    async function handle(call: OpenCall): Promise<Outcome> {
      const { caller, params } = call;
      const routes = catalogue.routes(caller.member.id);
      const sources = routes.sources.filter((source) => !refusalAt(caller, source, ''));
      const opened =
        typeof params.cursor === 'string'
          ? (cursors.open(params.cursor, caller.member.id, method) ?? 'null')
          : undefined;
      const position = opened === undefined ? undefined : Position.safeParse(JSON.parse(opened)).data;
      const start = opened === undefined ? 0 : sources.findIndex(({ name }) => name === position?.[0]);
      if (start === -1) return { status: 'error', error: invalid('Invalid cursor') };
      if (sources.length === 0) return done({ [field]: [] });

      return perform(call, method, undefined, async (running) => {
        const items: unknown[][] = [];
        for (const [index, source] of sources.slice(start).entries()) {
          const asked = ask(source, method, { cursor: (index === 0 && position?.[1]) || undefined }, running);
          const page = sources.length === 1 ? await asked : await within(LIST_PATIENCE_MS, asked);
          const unsupported = page && 'error' in page && page.error.code === RPC_ERRORS.methodNotFound;
          if (page && !('result' in page) && !unsupported && sources.length === 1) return page;
          if (!page || !('result' in page)) continue;
          items.push(routes.publishEach(source.name, page.result[field], uriField));
          const { nextCursor } = page.result;
          if (typeof nextCursor !== 'string' || nextCursor === '') continue;
          const next = cursors.seal(JSON.stringify([source.name, nextCursor]), caller.member.id, method);
          return { status: 'succeeded', result: { [field]: items.flat(), nextCursor: next } };
        }
        return { status: 'succeeded', result: { [field]: items.flat() } };
      });
    }
    return [method, { handle }];
  }

  async function read(call: OpenCall): Promise<Outcome> {
    const uri = String(call.params.uri);
    const routes = readableRoutes(catalogue, call.caller, uri);
    if (isRefusal(routes)) return routes;
    return perform(call, 'resources/read', routes[0]?.source, async (running) => {
      let firstFailure: Ending | undefined;
      for (const route of routes) {
        const ending = await ask(route.source, 'resources/read', { uri: route.uri }, running);
        firstFailure ??= ending;
        if (!('result' in ending)) continue;
        const contents = catalogue.routes(call.caller.member.id).publishEach(route.source.name, ending.result.contents);
        return { ...ending, result: { ...ending.result, contents } };
      }
      return firstFailure ?? failed('Resource not found', { uri });
    });
  }

  /** The prompt that a public name means, or the answer if the caller cannot have it. */
  function promptOf({ caller }: OpenCall, name: string): { source: Source; name: string } | Outcome {
    const prompt = catalogue.findPrompt(name, caller.member.id);
    if (!prompt) return { status: 'error', error: invalid(`There is no prompt named "${name}".`) };
    return refusalAt(caller, prompt.source, name) ?? prompt;
  }

  async function getPrompt(call: OpenCall): Promise<Outcome> {
    const prompt = promptOf(call, String(call.params.name));
    if ('status' in prompt) return prompt;
    const params = { name: prompt.name, arguments: call.params.arguments };
    return perform(call, 'prompts/get', prompt.source, (running) => ask(prompt.source, 'prompts/get', params, running));
  }

  async function complete(call: OpenCall): Promise<Outcome> {
    const { ref, argument, context } = call.params;
    const { type, name, uri } = isJsonObject(ref) ? ref : {};
    const found =
      type === 'ref/prompt' ? promptOf(call, String(name)) : readableRoutes(catalogue, call.caller, String(uri));
    if ('status' in found) return found;
    const [target] = [found].flat();
    const nothing = { completion: { values: [] } };
    if (!target) return done(nothing);
    const { source, ...named } = target;
    return perform(call, 'completion/complete', source, async (running) => {
      const ending = await ask(source, 'completion/complete', { ref: { type, ...named }, argument, context }, running);
      // Postern offers completion for all its sources, and this one has none.
      return 'error' in ending && ending.error.code === RPC_ERRORS.methodNotFound
        ? { status: 'succeeded', result: nothing }
        : ending;
    });
  }

  return [
    list('resources/list', 'resources', 'uri'),
    list('resources/templates/list', 'resourceTemplates', 'uriTemplate'),
    ['resources/read', { handle: read }],
    ['prompts/get', { handle: getPrompt }],
    ['completion/complete', { handle: complete }],
  ];
}
