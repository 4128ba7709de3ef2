import { join, resolve } from 'node:path';
import { DATA_FILES } from '../../contracts/data-files.ts';
import type { ConfigOrigin } from '../../instance-agent/config/load.ts';
import type { CommonOptions } from '../cli/command.ts';
import { dataFolder } from './data-folder.ts';

export function configOrigin(options: CommonOptions & { config?: string }): ConfigOrigin {
  const file = resolve(options.config ?? join(dataFolder(options), DATA_FILES.instanceConfig));
  return { file, explicit: options.config !== undefined };
}
