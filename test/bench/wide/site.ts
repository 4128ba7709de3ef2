/* A gateway and an instance that have been in use. Everything in them grows with `scale`. */
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import pLimit from 'p-limit';
import { startFleet } from '../../harness/fleet.ts';
import { portOf } from '../../harness/middleboxes.ts';
import { run } from '../../harness/postern.ts';
import { RawClient } from '../../harness/rpc.ts';
import { tempFolder } from '../../harness/scratch.ts';
import { resultOf } from './jobs.ts';

const USUAL = { tools: 200, apiOperations: 50, apiItems: 100, documents: 500, people: 20, textBytes: 1000 };
const TOPICS = ['boiler', 'roof', 'garden', 'window', 'cellar', 'gutter', 'fence'];

export type Site = Awaited<ReturnType<typeof startSite>>;

const times = <Each>(length: number, make: (n: number) => Each) => Array.from({ length }, (_, n) => make(n));

async function startApi(operations: number, items: number) {
  const body = JSON.stringify(times(items, (n) => ({ id: n, title: `Item ${n}`, state: 'open', tags: ['a', 'b'] })));
  const server = createServer((_, response) => response.setHeader('content-type', 'application/json').end(body));
  const parameters = [{ name: 'state', in: 'query', schema: { type: 'string' } }];
  const paths = times(operations, (n) => [`/shelves/${n}`, { get: { operationId: `shelf${n}`, parameters } }] as const);
  const [spec, manifest] = [join(tempFolder(), 'openapi.json'), join(tempFolder(), 'manifest.json')];
  const info = { title: 'Shelves', version: '1' };
  writeFileSync(spec, JSON.stringify({ openapi: '3.1.0', info, paths: Object.fromEntries(paths) }));
  const { code, stderr } = await run(['openapi', 'generate', spec, '--out', manifest]);
  if (code !== 0) throw new Error(stderr);
  return { spec, manifest, baseUrl: `http://127.0.0.1:${await portOf(server)}` };
}

export async function startSite(scale: number) {
  const size = { ...USUAL };
  for (const key of Object.keys(size) as (keyof typeof size)[]) size[key] *= scale;
  const limits = { authorizationsPerHour: 1_000_000, actionsPerSecond: 1000 };
  const [fleet, api] = await Promise.all([
    startFleet({ config: { limits } }),
    startApi(size.apiOperations, size.apiItems),
  ]);
  const args = [fileURLToPath(new URL('many-tools.mjs', import.meta.url)), String(size.tools)];
  const many = { command: process.execPath, args };
  const instance = await fleet.addInstance({
    mcpServers: { listed: { ...many, expose: 'all' }, found: { ...many, expose: 'search' } },
    openapi: { api: { ...api, expose: 'search' } },
    records: true,
    tools: { record_delete: { policy: 'ask' } },
  });
  for (let n = 0; n < size.people; n++) await instance.person(`Person ${n}`, 'editor');

  const client = await new RawClient(instance.url, instance.owner.token).initialize();
  await resultOf(client, 'domain_create', { domain: 'notes' });
  const limit = pLimit(16);
  const put = (n: number) => {
    const text = `Note ${n} is about the ${TOPICS[n % TOPICS.length]}.`;
    return limit(() => resultOf(client, 'record_put', { domain: 'notes', key: `note-${n}`, value: { text } }));
  };
  await Promise.all(times(size.documents, put));
  return { size, fleet, instance, api, client };
}
