import { hostname } from 'node:os';
import { JOIN_LINK_PATH, JoinOffer } from '../../contracts/api.ts';
import type { HttpPolicy } from '../../relay/redirects.ts';
import { postToApi } from '../login/api-access.ts';
import { BrokerClient } from '../login/broker-client.ts';
import { showPrompt, warnUnrevoked } from './login.ts';

/** This machine's name, made fit for a URL. */
export function machineName(): string {
  const [label = ''] = hostname().toLowerCase().split('.');
  return (
    label
      .match(/[a-z0-9]+/g)
      ?.join('-')
      .slice(0, 63) ?? 'main'
  );
}

/** Has the owner sign in, and trades that for a join link. No credential of theirs stays on this machine. */
export async function signInForLink(
  gatewayUrl: string,
  wanted: { name: string; rejoin: boolean },
  policy: HttpPolicy,
): Promise<URL> {
  const broker = await BrokerClient.discover(gatewayUrl, policy);
  const tokens = await broker.signIn(['manage'], showPrompt);
  try {
    const access = { gatewayUrl, token: tokens.accessToken, allowHttp: policy.allowHttp };
    return new URL((await postToApi(access, JOIN_LINK_PATH, wanted, JoinOffer)).joinUrl);
  } finally {
    await broker.revoke(tokens).catch(warnUnrevoked);
  }
}
