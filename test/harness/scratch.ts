import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const undoSteps = new Set<() => unknown>();

/** Registers a step for `cleanUp`, and returns a function that withdraws it. */
export function onCleanUp(undo: () => unknown): () => void {
  undoSteps.add(undo);
  return () => void undoSteps.delete(undo);
}

/** Undoes all that the harness started or made, newest first. Runs after each test file; scripts call it themselves. */
export async function cleanUp(): Promise<void> {
  const errors: unknown[] = [];
  for (const undo of [...undoSteps].toReversed()) {
    undoSteps.delete(undo);
    try {
      await undo();
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length > 0) throw new AggregateError(errors, 'Could not clean up everything.');
}

// A script that crashes cannot wait, so each step sends its signal or deletes its files before its first `await`.
process.on('exit', () => [...undoSteps].toReversed().forEach((undo) => undo()));

/** A new empty folder, by its real path. */
export function tempFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'postern-')));
  onCleanUp(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** A loopback port that was free a moment ago. Prefer `--port 0`, unless the port must outlive a restart. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
