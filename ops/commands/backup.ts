import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { DUMP_FILE } from '../backup/archive.ts';
import { backUp } from '../backup/backup.ts';
import { restore } from '../backup/restore.ts';
import { print } from '../cli/output.ts';
import { agentFolder, dataFolder, devFolder, managedFolder } from './data-folder.ts';
import type { StoreOptions } from './gateway-store.ts';

const REVIVED = [
  'Access that was taken away after the backup works again: tokens, accounts, roles, passwords and keys.',
  'Before you start the gateway, repeat each change with "postern gateway token revoke", "postern gateway director"',
  'and "postern gateway keys rotate --compromised". Where you do not know which tokens were revoked,',
  '"postern gateway director sign-out EMAIL" voids all of an account\'s.',
].join('\n');

export async function makeBackup(options: StoreOptions & { out: string }): Promise<void> {
  const { database } = options;
  const folders = [agentFolder(options), managedFolder(options, DATA_FILES.gateway)];
  const dev = database === undefined && !folders.includes(dataFolder(options));
  const [dir, out] = [dev ? devFolder(options) : dataFolder(options), resolve(options.out)];
  const { at, files } = await backUp({ dir, dev, database, out });
  const devLeftOut = !dev && existsSync(join(devFolder(options), DATA_FILES.instance));
  print(
    options,
    { file: out, at, files },
    `Backed up ${dir} to ${out}: ${files.join(', ')}.`,
    'It holds keys and credentials, and is not encrypted.',
    ...(devLeftOut ? [`The data of "postern dev" is not in it. For that, add --dir ${devFolder(options)}`] : []),
  );
}

export async function restoreBackup(archive: string, options: StoreOptions): Promise<void> {
  const { database } = options;
  const restored = await restore({ archive, dataDir: dataFolder(options), devDir: devFolder(options), database });
  const { at, dir, files, replaced, interrupted } = restored;
  const notes = [
    replaced !== null && `What it replaced is in ${replaced}.`,
    interrupted > 0 && `Operations that were open then, and are now interrupted: ${interrupted}.`,
    files.includes(DATA_FILES.instance) &&
      'People are as they were then. Start the agent, then run "postern journal verify": if entries were lost, a ' +
        'manager has to reset the witness.',
  ];
  print(options, restored, `Restored ${dir} to ${at}.`, ...notes.filter((note) => note !== false));
  // On stderr, so that it is seen with --json too.
  if (files.includes(DATA_FILES.gateway) || files.includes(DUMP_FILE)) process.stderr.write(`${REVIVED}\n`);
}
