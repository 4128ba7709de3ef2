/* The official suite: what it asks for, and what it finds. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { z } from 'zod';
import { startProcess } from '../harness/process.ts';
import { tempFolder } from '../harness/scratch.ts';

const SUITE = fileURLToPath(new URL('../../node_modules/@modelcontextprotocol/conformance', import.meta.url));

export const REVISIONS = ['2025-11-25', '2026-07-28'] as const;

/** Its whole body reports "skipped" without sending a request, so no server can pass or fail it. */
export const UNWRITTEN_SCENARIO = 'tasks-status-notifications';

const Requirements = z.object({
  server: z.array(z.string()).nonempty(),
  not_scored: z.array(z.object({ scenario: z.string(), leg: z.string(), reason: z.string() })),
});

const Check = z.object({ id: z.string(), status: z.string(), errorMessage: z.string().optional() });
export type Check = z.infer<typeof Check>;

/** The server scenarios of a revision. `extra` are those that the suite runs but does not require yet. */
export function scenariosOf(revision: string): Record<'required' | 'tasks' | 'extra', string[]> {
  const file = Requirements.parse(parse(readFileSync(join(SUITE, 'requirements', `${revision}.yaml`), 'utf8')));
  const unscored = file.not_scored.filter(({ leg, scenario }) => leg === 'server' && scenario !== UNWRITTEN_SCENARIO);
  return {
    required: file.server,
    tasks: unscored.filter(({ reason }) => reason === 'extension').map(({ scenario }) => scenario),
    extra: unscored.filter(({ reason }) => reason !== 'extension').map(({ scenario }) => scenario),
  };
}

/** Runs a revision's scenarios against `url`. `checks` has an entry for each scenario that ran to its end. */
export async function runSuite(node: string, revision: string, url: string) {
  const results = tempFolder();
  const args = ['server', '--url', url, '--requirements', revision, '--output-dir', results];
  const suite = startProcess(node, [join(SUITE, 'dist/index.js'), ...args]);
  const { code } = await suite.finished;

  const checks = new Map<string, Check[]>();
  for (const path of readdirSync(results, { recursive: true, encoding: 'utf8' })) {
    const scenario = /^server-(.+)-\d{4}-\d\d-\d\dT.+checks\.json$/.exec(path)?.[1];
    if (scenario) checks.set(scenario, Check.array().parse(JSON.parse(readFileSync(join(results, path), 'utf8'))));
  }
  return { checks, satisfied: code === 0, stderr: suite.stderr() };
}
