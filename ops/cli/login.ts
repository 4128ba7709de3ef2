import type { Command } from '@commander-js/extra-typings';
import { command } from './command.ts';
import { allowHttp, publicUrl } from './servers.ts';

const load = () => import('../commands/login.ts');

/** Declares a command that calls a gateway's API. Its options are what `apiAccess` takes. */
export function apiCommand<Usage extends string>(parent: Command, usage: Usage, summary: string, example: string) {
  return command(parent, usage, summary, example)
    .option('--gateway <url>', 'the gateway (default: that of "postern login")', publicUrl)
    .option('--token <token>', 'a token for --gateway, in place of the login')
    .addOption(allowHttp());
}

export function declareLogin(program: Command): void {
  command(program, 'login', 'Sign in to a gateway through a browser', 'postern login https://gateway.example.com')
    .argument('<url>', "the gateway's public URL", publicUrl)
    .addOption(allowHttp())
    .action(async (url, options) => (await load()).login(url, options));

  command(program, 'logout', 'Revoke and forget the sign-in', 'postern logout')
    .option('--force', 'forget it even if the gateway cannot be told')
    .action(async (options) => (await load()).logout(options));
}
