/* What people type, each time as a new process. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { run } from '../../harness/postern.ts';
import { tempFolder } from '../../harness/scratch.ts';
import type { Service } from '../../harness/service.ts';
import type { Job, Jobs } from './jobs.ts';
import type { Site } from './site.ts';

/** The arguments of each command. What a function does to prepare them is not timed. */
type Commands = Record<string, string[] | (() => string[] | Promise<string[]>)>;

const REASON = ['--reason', 'Timing'];
const newName = () => `n${randomUUID().slice(0, 8)}`;
const newEmail = () => `${newName()}@example.com`;
const newFile = () => join(tempFolder(), 'file');

/** Throws unless it succeeds. Returns the last value that it prints. */
async function typed(args: string[]): Promise<Record<string, string>> {
  const { code, stdout, stderr } = await run([...args, '--json'], { stdin: 'a secret\n' });
  assert.equal(code, 0, `${args.join(' ')}: ${stderr}${stdout}`);
  return JSON.parse(stdout.match(/^\{.*/gm)?.at(-1) ?? '{}') as Record<string, string>;
}

function jobsOf(commands: Commands, common: string[] = []): Jobs {
  const entries = Object.entries(commands).map(([words, given]): [string, Job] => [
    `\`${words}\``,
    async () => {
      const args = Array.isArray(given) ? given : await given();
      const start = performance.now();
      await typed([...words.split(' '), ...args, ...common]);
      return performance.now() - start;
    },
  ]);
  return Object.fromEntries(entries);
}

function ownersJobs({ fleet, instance, api, client }: Site): Jobs {
  const here = ['--dir', instance.dir];
  const member = async () => (await instance.person('Member', 'viewer')).email;
  const request = async () => {
    await client.call('record_delete', { domain: 'notes', key: newName() });
    return [(await typed(['op', 'list', '--status', 'awaiting_approval', '--limit', '1', ...here])).operationId ?? ''];
  };
  const commands: Commands = {
    tools: [],
    usage: [],
    doctor: [],
    backup: () => ['--out', newFile()],
    'people add': async () => [(await fleet.account('New')).email, '--name', 'New', '--role', 'viewer'],
    'people invite': ['--name', 'Guest', '--role', 'viewer'],
    'people list': [],
    'people set-role': async () => [await member(), 'editor'],
    'people remove': async () => [await member()],
    'credential set': ['KEY'],
    'credential list': [],
    'credential remove': () => typed(['credential', 'set', 'KEY', ...here]).then(() => ['KEY']),
    'op list': [],
    'op show': request,
    'op approve': request,
    'op deny': request,
    'op cancel': request,
    'journal list': [],
    'journal verify': [],
    'journal export': () => ['--out', newFile()],
    'admin grant': ['--for', '1h'],
    'admin revoke': [],
    'openapi generate': () => [api.spec, '--out', newFile()],
    'openapi check': [api.spec, '--manifest', api.manifest],
    'openapi key': [],
  };
  const inNewFolder: Commands = {
    restore: async () => {
      const file = newFile();
      await typed(['backup', '--out', file, ...here]);
      return [file];
    },
    'agent join': async () => {
      const owner = ['--director', (await fleet.account('New')).email, '--dir', fleet.dir];
      return [(await typed(['gateway', 'instance', 'add', newName(), ...owner])).joinUrl ?? ''];
    },
    'gateway init': ['--public-url', 'https://gateway.example.com', '--owner', 'ada@example.com', '--name', 'Ada'],
  };
  return { ...jobsOf(commands, here), ...jobsOf(inNewFolder) };
}

function operatorsJobs({ fleet, instance }: Site): Jobs {
  const someone = async (...rest: string[]) => [(await fleet.account('New')).email, ...rest];
  const spareInstance = async () => [(await fleet.addInstance({}, { start: false })).name];
  const commands: Commands = {
    'gateway director add': () => [newEmail(), '--name', 'New'],
    'gateway director invite': someone,
    'gateway director list': [],
    'gateway director set-role': () => someone('admin'),
    'gateway director disable': someone,
    'gateway director enable': someone,
    'gateway director sign-out': someone,
    'gateway director entitle': () => someone('--max-instances', '3'),
    'gateway instance add': async () => [newName(), '--director', ...(await someone())],
    'gateway instance list': [],
    'gateway instance rejoin': spareInstance,
    'gateway instance remove': spareInstance,
    'gateway token create': ['--director', instance.owner.email],
    'gateway token list': [],
    'gateway token revoke': async () => [(await fleet.account('New')).tokenId],
    'gateway keys list': [],
    'gateway keys rotate': [],
    'gateway metrics-token': [],
  };
  return jobsOf(commands, ['--dir', fleet.dir]);
}

async function controlJobs({ fleet, instance }: Site): Promise<Jobs> {
  const scope = 'read write manage diagnose';
  await typed(['gateway', 'director', 'set-role', instance.owner.email, 'owner', '--dir', fleet.dir]);
  const { token, email } = await fleet.token(instance.owner, { scope });
  const remote = ['--gateway', fleet.replica().url, '--token', token];
  const someone = async (...rest: string[]) => [(await fleet.account('New')).email, ...rest];
  const offered = ['notes', '--to', email, '--instance', instance.name];
  const offer = async () => (await typed(['exchange', 'offer', ...offered, ...remote])).id ?? '';
  const sweep = async () => [(await typed(['fleet', 'sweep', ...REASON, ...remote])).id ?? ''];
  const commands: Commands = {
    'account show': [],
    'account instances': [],
    'account tokens': [],
    'account clients': [],
    'account revoke': async () => [(await fleet.token(instance.owner)).tokenId],
    'account join-link': () => [newName()],
    'platform directors': [],
    'platform add-director': () => [newEmail(), '--name', 'New'],
    'platform invite': async () => [(await fleet.store.directors.add({ email: newEmail(), name: 'New' })).id],
    'platform disable': someone,
    'platform enable': someone,
    'platform sign-out': someone,
    'platform set-role': () => someone('admin'),
    'platform entitle': () => someone('--max-instances', '3'),
    'platform keys': [],
    'platform rotate-keys': [],
    'platform audit': [],
    'exchange offer': offered,
    'exchange list': [],
    'exchange import': async () => [await offer(), '--domain', newName(), '--instance', instance.name],
    'exchange withdraw': async () => [await offer()],
    'fleet list': [],
    'fleet diagnose': [instance.name, ...REASON],
    'fleet sweep': REASON,
    'fleet sweeps': [],
    'fleet sweep-status': sweep,
    'fleet sweep-results': sweep,
  };
  return jobsOf(commands, remote);
}

const startOf =
  (service: Service): Job =>
  async () => {
    await service.stop();
    const start = performance.now();
    await service.start();
    return performance.now() - start;
  };

export async function commandJobs(site: Site): Promise<Jobs> {
  return {
    'Bare `node`': async () => assert.equal((await run(['--eval', '0'], { executable: process.execPath })).code, 0),
    ...jobsOf({ '--help': [] }),
    ...ownersJobs(site),
    ...(await controlJobs(site)),
    ...operatorsJobs(site),
    '`agent start`, until ready': startOf(site.instance.agent),
    '`gateway start`, until ready': startOf(site.fleet.replica()),
  };
}
