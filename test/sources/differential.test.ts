/* Three published servers, called directly and through Postern. Every difference that is allowed is named here. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  Client,
  ProtocolError,
  SERVER_INFO_META_KEY,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { beforeAll, describe, expect, test } from 'vitest';
import { z } from 'zod';
import type { JsonObject } from '../../contracts/json.ts';
import { VERSION } from '../../contracts/version.ts';
import { type Instance, startFleet } from '../harness/fleet.ts';
import { onCleanUp, tempFolder } from '../harness/scratch.ts';
import { everythingSteps, filesystemSteps, memorySteps, type Step } from './differential-steps.ts';

const folder = tempFolder();
const memoryFile = join(tempFolder(), 'memory.jsonl');

function published(name: string, ...args: string[]) {
  const script = new URL(`../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`, import.meta.url);
  return { command: process.execPath, args: [fileURLToPath(script), ...args] };
}

const mcpServers = {
  everything: published('everything'),
  files: published('filesystem', folder),
  memory: { ...published('memory'), env: { MEMORY_FILE_PATH: memoryFile } },
};
const steps = { everything: everythingSteps, files: filesystemSteps(folder), memory: memorySteps };
const SOURCES = ['everything', 'files', 'memory'] as const;
type Source = (typeof SOURCES)[number];

const NOT_COMPARED = {
  'get-env': "returns its own process's environment",
  'toggle-simulated-logging': 'starts random notifications',
  'toggle-subscriber-updates': 'starts timed notifications',
  'simulate-research-query': 'can be called directly only as a task',
  get_file_info: 'returns the times of a file',
};

const LISTS = {
  'tools/list': 'tools',
  'prompts/list': 'prompts',
  'resources/list': 'resources',
  'resources/templates/list': 'resourceTemplates',
};

/** Keeps every field, where the SDK's own schemas would drop those they do not know. */
const Anything = z.looseObject({});
const Entries = z.array(z.looseObject({ name: z.string() }));

interface Outcome {
  result?: JsonObject;
  error?: object;
  heard: JsonObject[];
}

/** A client that answers a server's questions, and keeps what it was asked during each request. */
async function connect(transport: Transport, revision?: string) {
  const client = new Client(
    { name: 'differential', version: '1.0.0' },
    {
      capabilities: { sampling: {}, elicitation: { form: {}, url: {} } },
      versionNegotiation: { mode: revision ? { pin: revision } : 'legacy' },
    },
  );
  let heard: JsonObject[] = [];
  client.setRequestHandler('sampling/createMessage', ({ params: { _meta, ...question } }) => {
    heard.push(question);
    return { role: 'assistant', model: 'none', content: { type: 'text', text: 'Postern.' } };
  });
  client.setRequestHandler('elicitation/create', ({ params: { _meta, ...question } }) => {
    heard.push(question);
    return question.mode === 'url' ? { action: 'decline' } : { action: 'accept', content: { name: 'Ada' } };
  });
  onCleanUp(() => client.close());
  await client.connect(transport);

  async function send({ method, params }: Step): Promise<Outcome> {
    heard = [];
    try {
      return { result: await client.request({ method, params }, Anything), heard };
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      return { error: { code: error.code, message: error.message, data: error.data }, heard };
    }
  }

  async function list(method: string, field: string) {
    const { result } = await send({ method, params: {} });
    return Entries.parse(result?.[field] ?? []);
  }

  /** From empty stores, so that every run of the steps starts alike. */
  async function play(script: Step[]) {
    for (const path of [join(folder, 'notes'), memoryFile]) rmSync(path, { recursive: true, force: true });
    const outcomes = [];
    for (const step of script) outcomes.push(withoutClock(await send(step)));
    return outcomes;
  }
  return { client, send, list, play };
}

/** The everything server writes the time of day into its dynamic resources. */
function withoutClock<T>(value: T): T {
  return JSON.parse(JSON.stringify(value).replaceAll(/created at [^"]+/g, 'created')) as T;
}

/** Difference: tools and prompts are named after their source. URIs stay as they are. */
function renamed(source: Source, { params, ...step }: Step): Step {
  const prefixed = <T extends { name?: string }>(named: T) =>
    named.name === undefined ? named : { ...named, name: `${source}_${named.name}` };
  return { ...step, params: { ...prefixed(params), ...(params.ref && { ref: prefixed(params.ref) }) } };
}

/**
 * Differences that 2026-07-28 prescribes: a result names its server, a resource says how it may be cached, and a request
 * to open a URL has no id.
 */
function in2026({ method }: Step, outcome: Outcome | undefined) {
  if (!outcome?.result) return outcome;
  const caching = method === 'resources/read' && { ttlMs: 0, cacheScope: 'private' };
  const _meta = { [SERVER_INFO_META_KEY]: { name: 'postern', version: VERSION } };
  const heard = outcome.heard.map(({ elicitationId: _, ...question }) => question);
  return { heard, result: { ...outcome.result, ...caching, _meta } };
}

async function observe(source: Source) {
  const { client, list, play } = await connect(new StdioClientTransport({ ...mcpServers[source], stderr: 'ignore' }));
  const lists: Record<string, z.infer<typeof Entries>> = {};
  for (const [method, field] of Object.entries(LISTS)) lists[field] = await list(method, field);
  return { lists, instructions: client.getInstructions(), outcomes: await play(steps[source]) };
}

const direct = {} as Record<Source, Awaited<ReturnType<typeof observe>>>;
let instance: Instance;

beforeAll(async () => {
  const starting = startFleet().then((fleet) => fleet.addInstance({ mcpServers }));
  for (const source of SOURCES) direct[source] = await observe(source);
  instance = await starting;
});

test.each(SOURCES)(
  'the steps for %s reach each of its tools and prompts, and fail only where they mean to',
  (source) => {
    const { lists, outcomes } = direct[source];
    const reached = new Set([...steps[source].map(({ params }) => params.name), ...Object.keys(NOT_COMPARED)]);

    expect([lists.tools, lists.prompts].flat().filter((entry) => !reached.has(entry?.name))).toEqual([]);
    expect(outcomes.map(({ result, error }) => Boolean(error ?? result?.isError))).toEqual(
      steps[source].map(({ fails = false }) => fails),
    );
  },
);

describe.each([
  { era: 'the 2025 era', revision: undefined },
  { era: '2026-07-28', revision: '2026-07-28' },
])('to a client of $era', ({ revision }) => {
  let relayed: Awaited<ReturnType<typeof connect>>;

  beforeAll(async () => {
    const requestInit = { headers: { authorization: `Bearer ${instance.owner.token}` } };
    relayed = await connect(new StreamableHTTPClientTransport(new URL(instance.url), { requestInit }), revision);
  });

  const directly = (field: string) => SOURCES.flatMap((source) => direct[source].lists[field] ?? []);
  const underPublicNames = (field: string) =>
    SOURCES.flatMap((source) =>
      (direct[source].lists[field] ?? []).map((entry): JsonObject => ({ ...entry, name: `${source}_${entry.name}` })),
    );

  test('the tools are the same, with output schemas that also admit a running call', async () => {
    const expected = underPublicNames('tools').map(({ outputSchema, execution, ...tool }) => {
      const { $schema, ...original } = Anything.parse(outputSchema ?? {});
      const handle: unknown = expect.objectContaining({ required: ['status', 'operationId'] });
      return {
        ...tool,
        outputSchema: outputSchema && { $schema, type: 'object', anyOf: [original, handle] },
        // Difference: Postern drives a tool that needs a 2025 task, so no client has to. 2026-07-28 has no such field.
        execution: revision ? undefined : execution && { taskSupport: 'forbidden' },
      };
    });
    // Difference: Postern adds tools of its own.
    const tools = await relayed.list('tools/list', 'tools');

    expect(tools.filter(({ name }) => SOURCES.some((source) => name.startsWith(`${source}_`)))).toEqual(expected);
  });

  test('the prompts are the same', async () => {
    expect(await relayed.list('prompts/list', 'prompts')).toEqual(underPublicNames('prompts'));
  });

  test('the resources and templates are the same', async () => {
    const resources = await relayed.list('resources/list', 'resources');

    // The server keeps the resource that one of the steps makes, and the other era's steps may have run.
    expect(resources.filter(({ name }) => name !== 'a.gz')).toEqual(directly('resources'));
    expect(await relayed.list('resources/templates/list', 'resourceTemplates')).toEqual(directly('resourceTemplates'));
  });

  test("a server's instructions arrive whole", () => {
    expect(relayed.client.getInstructions()).toContain(direct.everything.instructions?.trim());
  });

  test.each(SOURCES)('%s gives the same results and errors, and asks the same questions', async (source) => {
    const outcomes = await relayed.play(steps[source].map((step) => renamed(source, step)));

    expect(outcomes).toEqual(
      revision ? steps[source].map((step, i) => in2026(step, direct[source].outcomes[i])) : direct[source].outcomes,
    );
  });
});
