// How an instance's costs grow with its journal, through real processes. Usage: npm run bench:scale [-- entries]
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { mintCallId } from '../../contracts/call-id.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { endedWith } from '../../contracts/operations.ts';
import { structuredResult } from '../../contracts/results.ts';
import { summarize } from '../../contracts/summary.ts';
import { openInstance } from '../../instance-agent/instance.ts';
import { actorOf } from '../../instance-agent/people/people.ts';
import { connectV1, type TestClient } from '../harness/clients.ts';
import { type Instance, startFleet } from '../harness/fleet.ts';
import { cleanUp, run, tempFolder } from '../harness/postern.ts';
import { consoleRows } from './console-rows.ts';
import { median } from './statistics.ts';

const SIZES = [1000, Number(process.argv[2] ?? 1_000_000)];
const STARTS = 5;
const CALLS = 500;
const CONSOLE_REQUESTS = 50;
const WRITES_PER_COMMIT = 300;
const REPORT_PEAK = `--import=${new URL('report-peak.mjs', import.meta.url).href}`;

interface Subject {
  instance: Instance;
  documents: number;
}

/** Journals what `record_put` calls would: for each a start, a document and an end, with arguments and result. */
async function fill(dir: string, entries: number): Promise<number> {
  const instance = openInstance(dir);
  if (!instance) throw new Error(`${dir} is locked.`);
  const { journal, operations, record, people } = instance;
  const actor = actorOf(people.owner());
  let documents = 0;
  const full = () => journal.reader.tree.lastSeq() >= entries;
  while (!full()) {
    await journal.commit((tx) => {
      for (let i = 0; i < WRITES_PER_COMMIT && !full(); i++) {
        const author = { actor, via: { kind: 'remote' } as const, operationId: mintCallId('0'.repeat(12)) };
        const args = {
          domain: 'notes',
          key: `note-${documents++}`,
          value: { text: `Minutes of meeting ${documents}` },
        };
        const data = {
          tool: 'record_put',
          source: 'records',
          access: 'write',
          status: 'running',
          summary: summarize(args),
        };
        operations.appendWith(tx, { ...author, type: 'call.started', data }, { params: { arguments: args } });
        const applied = record.apply(tx, author, { type: 'put', ...args }, { createDomain: true });
        operations.finish(tx, author, 'record_put', endedWith(structuredResult(applied)));
      }
    });
  }
  instance.close();
  return documents;
}

async function elapsedMs(action: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

/** The subjects take turns, so that other load on the machine falls on all alike. */
async function medians<Each>(all: Each[], rounds: number, time: (each: Each, round: number) => Promise<number>) {
  const series = all.map((each) => ({ each, times: Array<number>() }));
  for (let round = 0; round < rounds; round++)
    for (const { each, times } of series) times.push(await time(each, round));
  return series.map(({ times }) => `${median(times).toFixed(1)} ms`);
}

function callMs(client: TestClient, tool: string, args = {}): Promise<number> {
  return elapsedMs(async () => {
    const result = await client.callTool(tool, args);
    if (result.isError) throw new Error(`${tool} failed: ${JSON.stringify(result.content)}`);
  });
}

async function commandCost({ instance }: Subject, args: string[]): Promise<string> {
  const start = performance.now();
  const { code, stderr } = await run(['journal', ...args, '--dir', instance.dir], {
    env: { NODE_OPTIONS: REPORT_PEAK },
  });
  if (code !== 0) throw new Error(`journal ${args.join(' ')} failed: ${stderr}`);
  const peakMb = Number(/peak (\d+)/.exec(stderr)?.[1]) / 1024;
  return `${((performance.now() - start) / 1000).toFixed(1)} s, ${peakMb.toFixed(0)} MB`;
}

const row = (name: string, cells: string[]) => console.log(`| ${[name, ...cells].join(' | ')} |`);

try {
  const fleet = await startFleet();
  const subjects: Subject[] = [];
  for (const size of SIZES) {
    const instance = await fleet.addInstance({}, { start: false });
    subjects.push({ instance, documents: await fill(instance.dir, size) });
  }
  row(
    'Entries',
    SIZES.map((size) => size.toLocaleString('en')),
  );
  row(
    '-',
    SIZES.map(() => '-'),
  );
  row(
    'File',
    subjects.map(
      ({ instance }) => `${(statSync(join(instance.dir, DATA_FILES.instance)).size / 2 ** 20).toFixed(0)} MB`,
    ),
  );

  const startMs = async ({ instance: { agent } }: Subject, round: number) => {
    if (round > 0) await agent.stop();
    return elapsedMs(() => agent.start());
  };
  row('Agent start, until ready', await medians(subjects, STARTS, startMs));

  const callers = await Promise.all(
    subjects.map(async ({ instance, documents }) => ({
      client: await connectV1(instance.url, instance.owner.token),
      documents,
    })),
  );
  row('`activity_list`, 50 entries', await medians(callers, CALLS, ({ client }) => callMs(client, 'activity_list')));
  const getMs = ({ client, documents }: (typeof callers)[number], round: number) =>
    callMs(client, 'record_get', { domain: 'notes', key: `note-${Math.floor((round / CALLS) * documents)}` });
  row('`record_get`', await medians(callers, CALLS, getMs));

  const consoles = await Promise.all(subjects.map(({ instance }) => consoleRows(fleet, instance)));
  for (const name of consoles[0]?.keys() ?? []) {
    const requests = consoles.flatMap((rows) => rows.get(name) ?? []);
    row(`Console: ${name}`, await medians(requests, CONSOLE_REQUESTS, elapsedMs));
  }
  await Promise.all(subjects.map(({ instance }) => instance.agent.stop()));

  const out = ['--out', join(tempFolder(), 'export')];
  const commands = {
    '`journal verify`': ['verify'],
    '`journal export`, JSON Lines': ['export', ...out],
    '`journal export`, CSV': ['export', '--format', 'csv', ...out],
    '`journal rebuild`': ['rebuild'],
  };
  for (const [name, args] of Object.entries(commands)) {
    const costs: string[] = [];
    for (const subject of subjects) costs.push(await commandCost(subject, args));
    row(name, costs);
  }
} finally {
  await cleanUp();
}
