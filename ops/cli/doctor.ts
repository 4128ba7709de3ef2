import type { Command } from '@commander-js/extra-typings';
import { command } from './command.ts';

export function declareDoctor(program: Command): void {
  command(program, 'doctor', 'Find what is wrong with an agent or gateway, and its remedy', 'postern doctor --bundle')
    .option('--bundle [file]', 'also write a file for support, without names, addresses or secrets')
    .option('--config <file>', 'the config to try while the agent is stopped (default: the one that it last ran with)')
    .option('--database <url>', "the gateway's PostgreSQL database (default: SQLite in the data folder)")
    .option('--redis <url>', "the gateway's Redis")
    .action(async (options) => (await import('../commands/doctor.ts')).doctor(options));
}
