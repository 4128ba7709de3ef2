/* What the gateway last said that a token may do. It only saves a doomed request: the gateway decides every action. */
import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { STANDING_PATH, Verdict } from '../../contracts/api.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { type ApiAccess, postToApi } from './api-access.ts';

/** An early refusal waits no longer than this for the gateway to lift it. */
const TIMEOUT_MS = 3000;

const holderOf = ({ gatewayUrl, token }: ApiAccess): string => hash('sha256', `${gatewayUrl} ${token}`);

/** Undefined if the file is missing, damaged or about another token. */
export function cachedVerdict(dir: string, access: ApiAccess): Promise<Verdict | undefined> {
  return readFile(join(dir, DATA_FILES.verdict), 'utf8')
    .then((text) => Verdict.parse((JSON.parse(text) as Record<string, unknown>)[holderOf(access)]))
    .catch(() => undefined);
}

/** Undefined if the gateway gives none. */
export async function freshVerdict(dir: string, access: ApiAccess): Promise<Verdict | undefined> {
  const verdict = await postToApi(access, STANDING_PATH, {}, Verdict, TIMEOUT_MS).catch(() => undefined);
  if (!verdict) return undefined;
  // With `--token` there may be no data folder, and none is made for this.
  const text = JSON.stringify({ [holderOf(access)]: verdict });
  await writeFileAtomic(join(dir, DATA_FILES.verdict), text, { mode: 0o600, fsync: false }).catch(() => {});
  return verdict;
}
