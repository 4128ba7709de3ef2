import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import { Failure } from '../../contracts/failure.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import type { CommonOptions } from '../cli/command.ts';

export function dataFolder({ dir }: CommonOptions): string {
  return resolve(dir ?? envPaths('postern', { suffix: '' }).data);
}

/** `postern dev` keeps to a folder of its own, so that its owner and token never reach a real gateway or instance. */
export function devFolder(options: CommonOptions): string {
  return join(dataFolder(options), 'dev');
}

/** The folder that a management command acts on: the data folder, or that of `postern dev` when only it has `file`. */
export function managedFolder(options: CommonOptions, file: string): string {
  const onlyInDev = !existsSync(join(dataFolder(options), file)) && existsSync(join(devFolder(options), file));
  return onlyInDev ? devFolder(options) : dataFolder(options);
}

/** Goes by the enrolment, since a join that failed leaves an empty instance behind. */
export function agentFolder(options: CommonOptions): string {
  return managedFolder(options, DATA_FILES.enrolment);
}

export function instanceFolder(options: CommonOptions): string {
  const folder = agentFolder(options);
  if (existsSync(join(folder, DATA_FILES.instance))) return folder;
  throw new Failure(
    `There is no instance in ${folder}. Run "postern agent join" first, or name its folder with --dir.`,
  );
}
