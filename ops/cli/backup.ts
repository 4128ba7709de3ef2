import type { Command } from '@commander-js/extra-typings';
import { command } from './command.ts';

export function declareBackup(program: Command): void {
  command(program, 'backup', 'Copy an instance or a gateway, running or not', 'postern backup --out postern.tgz')
    .requiredOption('--out <file>', 'the file to create')
    .option('--database <url>', "the gateway's PostgreSQL database, to be copied with pg_dump")
    .action(async (options) => (await import('../commands/backup.ts')).makeBackup(options));

  command(program, 'restore <file>', 'Put a backup in place, keeping what it replaces', 'postern restore postern.tgz')
    .option('--database <url>', 'an empty PostgreSQL database, if the backup is of one')
    .action(async (file, options) => (await import('../commands/backup.ts')).restoreBackup(file, options));
}
