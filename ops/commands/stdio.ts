import { randomUUID } from 'node:crypto';
import { mintCallId } from '../../contracts/call-id.ts';
import { Failure } from '../../contracts/failure.ts';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import type { LocalCall } from '../../contracts/local-calls.ts';
import { EMPTY_VIEW, type View, viewOf } from '../../contracts/manifest.ts';
import { refuse } from '../../contracts/refusals.ts';
import type { LocalRole } from '../../contracts/roles.ts';
import { withActions } from '../../gateway/mcp/action-tools.ts';
import { McpFront } from '../../gateway/mcp/front.ts';
import { eventReader, type InstancePort, outcomeOf } from '../../gateway/mcp/port.ts';
import { serveStdio } from '../../gateway/mcp/stdio.ts';
import type { CommandName, CommandParams, CommandReply, CommandResult } from '../../instance-agent/owner/commands.ts';
import { LocalClient, socketPath } from '../../relay/local-socket.ts';
import { loginActions } from '../login/login-actions.ts';
import { dataFolder, instanceFolder } from './data-folder.ts';
import { createLog, type ServerOptions } from './serving.ts';

/** Puts the MCP front before the running agent's socket, for one person, with the gateway out of the path. */
export async function stdio(options: ServerOptions & { as?: string; role?: LocalRole }): Promise<void> {
  const log = createLog(options);
  const dir = instanceFolder(options);
  const socket = new LocalClient({ path: socketPath(dir), limits: DEFAULT_LIMITS, log });
  const absence = `No agent is running in ${dir}.`;

  async function ask<Name extends CommandName>(command: Name, params: CommandParams<Name>, waitMs: number) {
    const delivery = await socket.call(randomUUID(), { command, params } satisfies LocalCall, { waitMs });
    const reply = delivery.status === 'replied' ? (delivery.body as CommandReply) : undefined;
    if (reply && 'result' in reply) return reply.result as CommandResult<Name>;
    throw new Failure(reply?.failure ?? `${absence} Start it with "postern agent start" or "postern dev".`);
  }

  const { pinned, mark, limits } = await ask(
    'stdio.pin',
    { person: options.as, role: options.role },
    DEFAULT_LIMITS.agentWaitMs,
  );
  let known = { version: '', view: EMPTY_VIEW };
  /** While the agent is away its tools are still listed. */
  async function freshView(): Promise<View> {
    const changed = await ask('stdio.listings', { ...pinned, known: known.version }, 0).catch(() => null);
    if (changed) known = { version: changed.version, view: viewOf(changed.listings) };
    return known.view;
  }
  const lowering = {
    as: options.as === undefined ? undefined : pinned.accountId,
    roleCapped: (options.role ?? 'manager') !== 'manager',
  };
  const [actions] = await Promise.all([loginActions(dataFolder(options), lowering), freshView()]);

  const agentPort = (client: string): InstancePort => ({
    view: (freshness) => (freshness ? freshView() : Promise.resolve(known.view)),
    call(request, onEvent) {
      const id = mintCallId(mark);
      const call: LocalCall = { request, pinned, client };
      const delivery = socket.call(id, call, { waitMs: limits.agentWaitMs, onEvent: eventReader(onEvent) });
      return {
        id,
        outcome: delivery.then((delivered) => outcomeOf(delivered, () => refuse('instance_offline', absence))),
        abandon: () => socket.abandon(id),
      };
    },
  });
  const portFor = (client: string): InstancePort => withActions(agentPort(client), actions, log);

  await serveStdio({ front: await McpFront.start(log), portFor, input: process.stdin, output: process.stdout, limits });
  socket.close();
}
