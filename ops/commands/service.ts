import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import writeFileAtomic from 'write-file-atomic';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { describeError, Failure } from '../../contracts/failure.ts';
import { readEnrolment } from '../../instance-agent/link/enrolment.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print } from '../cli/output.ts';
import type { ServiceDefinition, ServiceManager } from '../service/definition.ts';
import { keepInEnvFile } from '../service/env-file.ts';
import { launchd } from '../service/launchd.ts';
import { systemd } from '../service/systemd.ts';
import { checkedConfig, ensureJoined, type JoinOptions } from './agent.ts';
import { dataFolder } from './data-folder.ts';
import { readGatewayConfig } from './gateway-config.ts';

const ENTRY_POINT = fileURLToPath(new URL('../postern.js', import.meta.url));

/** A proxy's URL may hold a password. */
const PROXY_VARIABLES = ['HTTPS_PROXY', 'HTTP_PROXY', 'NO_PROXY', 'https_proxy', 'http_proxy', 'no_proxy'];

/** For each kind of service, the files that show a folder to be set up for it, and the options that only it takes. */
const KINDS = {
  agent: { files: [DATA_FILES.enrolment], options: ['config', 'join'] },
  gateway: {
    files: [DATA_FILES.gateway, DATA_FILES.gatewayConfig],
    options: ['host', 'port', 'database', 'redis', 'redisPrefix'],
  },
} as const;
type Kind = keyof typeof KINDS;

interface UnitOptions extends CommonOptions {
  unit?: string;
  perUser?: true;
}

interface InstallOptions extends UnitOptions, JoinOptions {
  print?: true;
  config?: string;
  join?: URL;
  host?: string;
  port?: number;
  database?: string;
  redis?: string;
  redisPrefix?: string;
}

export async function installService(named: Kind | undefined, options: InstallOptions): Promise<void> {
  const dir = dataFolder(options);
  const kind = named ?? (options.join ? 'agent' : kindIn(dir));
  const other = kind === 'agent' ? 'gateway' : 'agent';
  const stray = KINDS[other].options.find((option) => options[option] !== undefined);
  if (stray) {
    const flag = stray.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    throw new Failure(`--${flag} is for the ${other}, and this service is the ${kind}. Leave it out.`);
  }

  const manager = managerOf(kind, options);
  const envFile = join(dir, `${kind}.env`);
  const definition = define(kind, dir, envFile, options);
  const { file } = manager;
  const text = manager.render(definition);
  if (options.print) return print(options, { service: kind, file, text }, ...text.trimEnd().split('\n'));

  refuseForeignUnit(manager, dir);
  await prepare(kind, dir, options);
  keepInEnvFile(envFile, {
    ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, process.env[name]])),
    POSTERN_DATABASE: options.database,
    POSTERN_REDIS: options.redis,
    POSTERN_REDIS_PREFIX: options.redisPrefix,
  });
  mkdirSync(dirname(file), { recursive: true });
  await writeFileAtomic(file, text, { mode: 0o644 });
  const warnings = await manager.enable().catch((error: unknown) => {
    throw new Failure(
      `${describeError(error)}\n${file} is written, but the service may not be running. Repeat this in a login session ` +
        `of your own, not under su or sudo -u. Without a service manager, as in a container, run "postern ${kind} start".`,
    );
  });
  print(
    options,
    { service: kind, file, envFile, warnings },
    `Installed and started ${file}`,
    `Its log: ${manager.logHint(definition)}`,
    `Variables that it needs go in ${envFile}`,
    ...warnings,
  );
}

export async function uninstallService(named: Kind | undefined, options: UnitOptions): Promise<void> {
  const dir = dataFolder(options);
  const kind = named ?? kindIn(dir);
  const manager = managerOf(kind, options);
  const { file } = manager;
  if (!existsSync(file)) return print(options, { service: kind, file, removed: false }, `There is no ${file}`);
  refuseForeignUnit(manager, dir);
  await manager.disable();
  rmSync(file);
  print(options, { service: kind, file, removed: true }, `Stopped and removed ${file}`, `Its data stays in ${dir}`);
}

function kindIn(dir: string): Kind {
  const [kind, second] = (['agent', 'gateway'] as const).filter((candidate) => isSetUp(candidate, dir));
  if (second) throw new Failure(`${dir} holds both a gateway and an agent. Add the word "gateway" or "agent".`);
  if (kind) return kind;
  throw new Failure(
    `${dir} holds neither a gateway nor an agent. Run "postern gateway init" or "postern agent join", or use --dir.`,
  );
}

function isSetUp(kind: Kind, dir: string): boolean {
  return KINDS[kind].files.some((file) => existsSync(join(dir, file)));
}

function managerOf(kind: Kind, { unit = `postern-${kind}`, perUser }: UnitOptions): ServiceManager {
  const domain = process.getuid?.() === 0 && !perUser ? 'system' : 'user';
  return (process.platform === 'darwin' ? launchd : systemd)(unit, domain);
}

function refuseForeignUnit(manager: ServiceManager, dir: string): void {
  if (!existsSync(manager.file) || manager.passes(readFileSync(manager.file, 'utf8'), dir)) return;
  throw new Failure(`${manager.file} does not serve ${dir}. Give its own --dir, or another name with --unit.`);
}

/** Fails here, where someone is watching, on what would keep the service from starting. */
async function prepare(kind: Kind, dir: string, options: InstallOptions): Promise<void> {
  if (kind === 'gateway') {
    if (!isSetUp(kind, dir)) throw new Failure(`There is no gateway in ${dir}. Run "postern gateway init" first.`);
    readGatewayConfig(dir);
    return;
  }
  checkedConfig(options);
  await ensureJoined(options);
  readEnrolment(dir);
}

function define(kind: Kind, dir: string, envFile: string, { config, host, port }: InstallOptions): ServiceDefinition {
  const { PATH = '', NODE_EXTRA_CA_CERTS } = process.env;
  const flags = Object.entries({ dir, config: config && resolve(config), host, port }).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}`, String(value)],
  );
  return {
    description: `Postern ${kind}`,
    command: [process.execPath, `--env-file=${envFile}`, ENTRY_POINT, kind, 'start', ...flags],
    env: {
      PATH: PATH.split(delimiter).filter(isAbsolute).join(delimiter),
      // Node reads this one before the file.
      ...(NODE_EXTRA_CA_CERTS && { NODE_EXTRA_CA_CERTS: resolve(NODE_EXTRA_CA_CERTS) }),
    },
    logFile: join(dir, `${kind}.log`),
  };
}
