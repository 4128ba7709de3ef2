import type { Command } from '@commander-js/extra-typings';
import { command } from './command.ts';

export function declareTools(program: Command): void {
  command(program, 'tools', 'Show what a person can call, and why not the rest', 'postern tools --as ada@example.com')
    .option('--as <email>', "the person (default: the instance's owner)")
    .option('--config <file>', 'the config to try while the agent is stopped (default: the one that it last ran with)')
    .action(async (options) => (await import('../commands/tools.ts')).showTools(options));
}
