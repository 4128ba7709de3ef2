import password from '@inquirer/password';
import { Failure } from '../../contracts/failure.ts';
import { commandInstance } from '../../instance-agent/owner/client.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print, printTable, timeOrNever } from '../cli/output.ts';
import { instanceFolder } from './data-folder.ts';

/** Room for a certificate chain, and within what Linux allows one environment variable. */
const MAX_SECRET_BYTES = 64 * 1024;

interface HolderOptions extends CommonOptions {
  for?: string;
}

function typedSecret(name: string): Promise<string> {
  return password({ message: `${name}:` }, { output: process.stderr }).catch(() => {
    throw new Failure('Nothing was stored.');
  });
}

async function pipedSecret(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_SECRET_BYTES) throw new Failure('The secret is over 64 KiB. Store a path to it instead.');
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r?\n$/, '');
  } catch {
    throw new Failure('The secret is not UTF-8 text. Save it as UTF-8, or encode it, such as with base64.');
  }
}

export async function setCredential(name: string, options: HolderOptions): Promise<void> {
  const dir = instanceFolder(options);
  const value = await (process.stdin.isTTY ? typedSecret(name) : pipedSecret());
  const stored = await commandInstance(dir, 'credential.set', { name, person: options.for, value });
  const use = stored.for === null ? `the instance, as \${input:${name}}` : `${stored.for}, as \${credential.${name}}`;
  print(options, stored, `Stored for ${use}.`);
}

export async function listCredentials(options: CommonOptions): Promise<void> {
  printTable(
    options,
    await commandInstance(instanceFolder(options), 'credential.list', {}),
    {
      NAME: ({ name }) => name,
      FOR: (stored) => stored.for ?? 'the instance',
      SET: ({ setAt }) => timeOrNever(Date.parse(setAt)),
    },
    'No credential is stored.',
  );
}

export async function removeCredential(name: string, options: HolderOptions): Promise<void> {
  const removed = await commandInstance(instanceFolder(options), 'credential.remove', { name, person: options.for });
  print(options, removed, `Erased "${name}" of ${removed.for ?? 'the instance'}.`);
}
