import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { Failure } from '../../contracts/failure.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print } from '../cli/output.ts';
import { type Placed, writeBundle } from '../doctor/bundle.ts';
import type { Finding } from '../doctor/findings.ts';
import { configOrigin } from './config-origin.ts';
import { agentFolder, dataFolder, managedFolder } from './data-folder.ts';

export interface DoctorOptions extends CommonOptions {
  bundle?: string | true;
  config?: string;
  database?: string;
  redis?: string;
}

const LABELS = { ok: 'ok', problem: 'PROBLEM', skipped: 'skipped' };
const INDENT = ' '.repeat(22);

export async function doctor(options: DoctorOptions): Promise<void> {
  const findings: Placed[] = [];
  for (const [part, examine] of Object.entries(PARTS) as [Placed['part'], Examine][]) {
    const found = await examine(options);
    if (found.length > 0 && !options.json) print(options, null, `The ${part}:`);
    for (const finding of found) print(options, { part, ...finding }, ...linesOf(finding));
    findings.push(...found.map((finding) => ({ part, ...finding })));
  }
  if (findings.length === 0) {
    throw new Failure(
      `There is no agent or gateway in ${dataFolder(options)}. Name its folder with --dir, or its database with --database.`,
    );
  }
  if (options.bundle !== undefined) {
    const bundle = resolve(options.bundle === true ? `postern-doctor-${Date.now()}.json` : options.bundle);
    await writeBundle(bundle, findings);
    print(options, { bundle }, `Wrote ${bundle}, which holds no names, addresses or secrets.`);
  }
  // A module that was tried may have left timers running in this process.
  process.stdout.write('', () => process.exit(findings.some(({ status }) => status === 'problem') ? 1 : 0));
}

/** Finds nothing if the folder does not hold that part. */
type Examine = (options: DoctorOptions) => Promise<Finding[]>;

const PARTS: Record<Placed['part'], Examine> = {
  async gateway(options) {
    const dir = managedFolder(options, DATA_FILES.gateway);
    adoptServiceEnvironment(join(dir, 'gateway.env'));
    const { POSTERN_DATABASE, POSTERN_REDIS } = process.env;
    const { database = POSTERN_DATABASE || undefined, redis = POSTERN_REDIS || undefined } = options;
    if (database === undefined && !existsSync(join(dir, DATA_FILES.gateway))) return [];
    return (await import('../doctor/gateway.ts')).examineGateway({ dir, database, redis });
  },
  async agent(options) {
    const dir = agentFolder(options);
    if (!existsSync(join(dir, DATA_FILES.instance))) return [];
    adoptServiceEnvironment(join(dir, 'agent.env'));
    return (await import('../doctor/agent.ts')).examineAgent(dir, configOrigin(options));
  },
};

/** Takes the variables that `service install` gives the service. Those of the shell win. */
function adoptServiceEnvironment(file: string): void {
  if (existsSync(file)) process.loadEnvFile(file);
}

function linesOf({ status, check, detail, remedy }: Finding): string[] {
  const [first, ...rest] = [...detail.split('\n'), ...(remedy ? [`Remedy: ${remedy}`] : [])];
  return [`  ${LABELS[status].padEnd(9)}${check.padEnd(11)}${first}`, ...rest.map((line) => INDENT + line)];
}
