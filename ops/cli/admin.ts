import type { Command } from '@commander-js/extra-typings';
import { command, durationMs, group } from './command.ts';

const load = () => import('../commands/admin.ts');

export function declareAdmin(program: Command): void {
  const example = 'postern admin grant --for 2h';
  const admin = group(program, 'admin', "Consent to diagnosis by the gateway's admins", example);

  command(admin, 'grant', 'Let admins diagnose this instance for a while, under "adminAccess": "ask"', example)
    .requiredOption('--for <duration>', 'how long, such as 30m or 2h', durationMs)
    .action(async (options) => (await load()).grantAccess(options));

  command(admin, 'revoke', 'End the grant now', 'postern admin revoke').action(async (options) =>
    (await load()).revokeAccess(options),
  );
}
