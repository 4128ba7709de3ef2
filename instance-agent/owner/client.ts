import { randomUUID } from 'node:crypto';
import { pino } from 'pino';
import { Failure } from '../../contracts/failure.ts';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { LocalClient, socketPath } from '../../relay/local-socket.ts';
import { takeWriterLock } from '../writer-lock.ts';
import type { CommandName, CommandParams, CommandReply, CommandResult } from './commands.ts';

/** The lock may be held by another command, or by an agent that is starting or stopping, for about this long. */
const PATIENCE_MS = 20_000;
const SOCKET_WAIT_MS = 200;

/** Runs a command on the instance in `dir`, whether or not its agent is running. */
export async function commandInstance<Name extends CommandName>(
  dir: string,
  name: Name,
  params: CommandParams<Name>,
): Promise<CommandResult<Name>> {
  const deadline = performance.now() + PATIENCE_MS;
  // Both ways see the same params: JSON drops what is undefined.
  const sent: unknown = JSON.parse(JSON.stringify(params));
  while (performance.now() < deadline) {
    const reply = (await underLock(dir, name, sent)) ?? (await throughAgent(dir, name, sent));
    if (reply && 'failure' in reply) throw new Failure(reply.failure);
    if (reply) return reply.result as CommandResult<Name>;
  }
  throw new Failure(`Another process holds ${dir} and does not answer. Stop it, then try again.`);
}

async function underLock(dir: string, name: string, params: unknown): Promise<CommandReply | undefined> {
  // While an agent holds the lock, there is no need to load the code that it runs.
  const free = takeWriterLock(dir);
  if (!free) return undefined;
  free.release();
  const [{ openInstance }, { runCommand }] = await Promise.all([import('../instance.ts'), import('./commands.ts')]);
  const instance = openInstance(dir);
  try {
    return instance && (await runCommand(name, params, { instance }));
  } finally {
    instance?.close();
  }
}

async function throughAgent(dir: string, command: string, params: unknown): Promise<CommandReply | undefined> {
  const client = new LocalClient({ path: socketPath(dir), limits: DEFAULT_LIMITS, log: pino({ enabled: false }) });
  try {
    const delivery = await client.call(randomUUID(), { command, params }, { waitMs: SOCKET_WAIT_MS });
    if (delivery.status === 'replied') return delivery.body as CommandReply;
    return delivery.status === 'lost'
      ? { failure: 'The agent stopped before it answered. Check whether the change was made.' }
      : undefined;
  } finally {
    client.close();
  }
}
