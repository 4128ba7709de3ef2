import { describeError, Failure } from '../../contracts/failure.ts';
import type { HttpPolicy } from '../../relay/redirects.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print, printable } from '../cli/output.ts';
import { BrokerClient, type Prompt } from '../login/broker-client.ts';
import { changeLogin, type Login } from '../login/saved-login.ts';
import { dataFolder } from './data-folder.ts';

/** On stderr, so that stdout holds the result alone, with or without `--json`. */
export function showPrompt({ url, code }: Prompt): void {
  const lines = ['Open this in a browser on any device:', '', `  ${url}`, '', `Check that it shows the code ${code}.`];
  process.stderr.write(`${lines.map(printable).join('\n')}\n`);
}

/** For a revocation that only tidies up, and so must not fail the command. */
export function warnUnrevoked(error: unknown): void {
  const warning = `A sign-in that is no longer needed was not revoked. ${describeError(error)}`;
  process.stderr.write(`postern: ${printable(warning)}\n`);
}

async function revoke(saved: Login): Promise<void> {
  await (await BrokerClient.discover(saved.gatewayUrl, saved)).revoke(saved.tokens);
}

export async function login(gatewayUrl: string, options: CommonOptions & HttpPolicy): Promise<void> {
  const broker = await BrokerClient.discover(gatewayUrl, options);
  const tokens = await broker.signIn(['manage', 'diagnose', 'write:records'], showPrompt);
  await changeLogin(dataFolder(options), async (earlier) => {
    if (earlier) await revoke(earlier).catch(warnUnrevoked);
    return { gatewayUrl, allowHttp: options.allowHttp ?? false, tokens };
  });
  print(options, { gateway: gatewayUrl }, `Signed in to ${gatewayUrl}.`);
}

export async function logout(options: CommonOptions & { force?: true }): Promise<void> {
  let gateway: string | null = null;
  await changeLogin(dataFolder(options), async (saved) => {
    if (!saved) return undefined;
    gateway = saved.gatewayUrl;
    await revoke(saved).catch((error: unknown) => {
      if (options.force) return warnUnrevoked(error);
      throw new Failure(`You are still signed in. ${describeError(error)} To only forget the sign-in, add --force.`);
    });
    return undefined;
  });
  print(options, { gateway }, gateway === null ? 'You were not signed in.' : 'Signed out.');
}
