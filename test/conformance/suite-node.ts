import { spawnSync } from 'node:child_process';
import { delimiter, join } from 'node:path';

const OLDEST_MAJOR = 22;

export const NO_SUITE_NODE = `The conformance suite needs Node ${OLDEST_MAJOR} or later. Put one on PATH, or run:
  CONFORMANCE_NODE=/path/to/node npm run conformance`;

function isNewEnough(node: string): boolean {
  const { status, stdout } = spawnSync(node, ['--print', 'process.versions.node'], { encoding: 'utf8' });
  return status === 0 && Number.parseInt(stdout, 10) >= OLDEST_MAJOR;
}

/** A Node that can run the suite. Postern itself stays on the current one. */
export function findSuiteNode({ CONFORMANCE_NODE, PATH = '' }: NodeJS.ProcessEnv): string | undefined {
  const onPath = PATH.split(delimiter).map((folder) => join(folder, 'node'));
  return [process.execPath, CONFORMANCE_NODE, ...onPath].find((node) => node && isNewEnough(node));
}
