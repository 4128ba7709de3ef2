import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { lock } from 'proper-lockfile';
import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';
import { ConfigText } from '../../contracts/config-text.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { Tokens } from './broker-client.ts';

/** Outlasts both a slow refresh and the 10 s after which the lock of a killed command is taken over. */
const LOCK_RETRIES = { retries: 600, factor: 1, minTimeout: 100 };

export const Login = z.object({ gatewayUrl: z.url(), allowHttp: z.boolean(), tokens: Tokens });
export type Login = z.infer<typeof Login>;

export function findLogin(dir: string): Login | undefined {
  const file = join(dir, DATA_FILES.login);
  return existsSync(file) ? new ConfigText(file, readFileSync(file)).check(Login) : undefined;
}

/**
 * Replaces the saved login, or removes it. Commands take turns here, so that each sees the refresh token that the one
 * before it was given: a spent one would look stolen to the broker.
 */
export async function changeLogin<Next extends Login | undefined>(
  dir: string,
  change: (current: Login | undefined) => Promise<Next>,
): Promise<Next> {
  const file = join(dir, DATA_FILES.login);
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const release = await lock(file, { realpath: false, retries: LOCK_RETRIES });
  try {
    const next = await change(findLogin(dir));
    if (next) await writeFileAtomic(file, `${JSON.stringify(next, null, 2)}\n`, { mode: 0o600 });
    else rmSync(file, { force: true });
    return next;
  } finally {
    await release();
  }
}
