import type { z } from 'zod';
import { describeError, Failure } from '../../contracts/failure.ts';
import { ADMIN_COMMANDS } from '../diagnosis/commands.ts';
import type { CommandContext } from './command.ts';
import { CREDENTIAL_COMMANDS } from './credential-commands.ts';
import { OPERATION_COMMANDS } from './operation-commands.ts';
import { JOURNAL_COMMANDS } from './journal-commands.ts';
import { PEOPLE_COMMANDS } from './people-commands.ts';
import { STDIO_COMMANDS } from './stdio-commands.ts';
import { TOOLS_COMMANDS } from './tools-commands.ts';

const COMMANDS = {
  ...ADMIN_COMMANDS,
  ...PEOPLE_COMMANDS,
  ...JOURNAL_COMMANDS,
  ...OPERATION_COMMANDS,
  ...STDIO_COMMANDS,
  ...CREDENTIAL_COMMANDS,
  ...TOOLS_COMMANDS,
};

type Commands = typeof COMMANDS;
export type CommandName = keyof Commands;
export type CommandParams<Name extends CommandName> = z.input<Commands[Name]['params']>;
export type CommandResult<Name extends CommandName> = Awaited<ReturnType<Commands[Name]['run']>>;

/** A failure is a value, since it may have to cross the socket. */
export type CommandReply = { result: unknown } | { failure: string };

export async function runCommand(name: string, params: unknown, context: CommandContext): Promise<CommandReply> {
  try {
    if (!Object.hasOwn(COMMANDS, name)) throw new Failure(`The running agent does not know "${name}". Restart it.`);
    const command = COMMANDS[name as CommandName];
    return { result: await command.run(command.params.parse(params) as never, context) };
  } catch (error) {
    return { failure: describeError(error) };
  }
}
