import type { Dispatcher } from 'undici';
import { type Directory, DIRECTORY_CALLS } from '../../contracts/directory.ts';
import { post } from '../../relay/http-client.ts';
import { newSecret } from '../store/identifiers.ts';
import type { Keys } from '../store/keys.ts';
import { DIRECTORY_PATH, signCall } from './login-assertion.ts';

/** Long enough for a password to wait its turn. */
const TIMEOUT_MS = 30_000;

export interface RemoteDirectoryOptions {
  /** The gateway's public URL. */
  publicUrl: string;
  /** The broker's own. */
  keys: Pick<Keys, 'ring'>;
  dispatcher: Dispatcher;
}

/** The directory for a separate broker. A call rejects if the gateway cannot be reached or does not accept it. */
export function createRemoteDirectory({ publicUrl, keys, dispatcher }: RemoteDirectoryOptions): Directory {
  const calls = Object.entries(DIRECTORY_CALLS).map(([name, { result }]) => {
    const url = new URL(`${DIRECTORY_PATH}/${name}`, publicUrl);
    const call = async (params: object) => {
      // With the salt, an assertion that ends up in a log is no fast hash of a password.
      const body = JSON.stringify({ ...params, salt: newSecret() });
      const bearer = await signCall({ publicUrl, name, body }, (await keys.ring('login')).signing);
      const { status, text } = await post(dispatcher, url, {
        body,
        bearer,
        contentType: 'text/plain',
        timeoutMs: TIMEOUT_MS,
      });
      if (status === 200) return result.parse(JSON.parse(text));
      throw new Error(`${url.href} answered ${status}. Check that broker.url in its gateway.json names this broker.`);
    };
    return [name, call];
  });
  return Object.fromEntries(calls) as Directory;
}
