import { LOCAL_SCOPES, LocalCall } from '../../contracts/local-calls.ts';
import type { Answerer } from '../../relay/callee.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import type { CommandContext } from './command.ts';
import { runCommand } from './commands.ts';

/** Answers the CLI and `postern stdio`. A command is answered after `published`, so that its change is felt everywhere. */
export function answerLocally(
  pipeline: Pipeline,
  context: CommandContext,
  published: () => Promise<unknown>,
): Answerer {
  return async ({ id, body, inherited, emit }) => {
    const call = LocalCall.parse(body);
    if ('request' in call) {
      const { pinned, client, request } = call;
      const authority = {
        ...pinned,
        scopes: LOCAL_SCOPES,
        via: { kind: 'stdio', client: client || undefined } as const,
      };
      // Any earlier copy went to an agent of this same folder, so the journal knows whether it ran.
      return pipeline.handle({ id, authority, request, inherited: false, emit });
    }
    if (inherited) return { failure: 'The agent restarted before it answered. Check whether the change was made.' };
    const reply = await runCommand(call.command, call.params, context);
    await published();
    return reply;
  };
}
