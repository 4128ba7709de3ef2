import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { Failure } from '../../contracts/failure.ts';
import { moveToPostgres } from '../../gateway/store/move.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print } from '../cli/output.ts';
import { managedFolder } from './data-folder.ts';
import { operator } from './gateway-store.ts';

export async function gatewayMove(options: CommonOptions & { to: string }): Promise<void> {
  const dir = managedFolder(options, DATA_FILES.gateway);
  const file = join(dir, DATA_FILES.gateway);
  if (!existsSync(file)) throw new Failure(`There is no gateway on SQLite in ${dir}. Name its folder with --dir.`);
  const rows = await moveToPostgres(file, options.to, operator());
  const counts = Object.values(rows);
  print(
    options,
    { rows },
    `Copied ${counts.reduce((sum, count) => sum + count, 0)} rows of ${counts.length} tables.`,
    'From now on, give that URL as --database to every replica and every gateway command.',
    `${file} is unchanged and holds the signing keys. Delete it once the gateway works.`,
  );
}
