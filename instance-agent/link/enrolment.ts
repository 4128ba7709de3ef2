import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { exportJWK, generateKeyPair, type JWK } from 'jose';
import type { Dispatcher } from 'undici';
import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';
import { Joined } from '../../contracts/agent-asks.ts';
import { ConfigText } from '../../contracts/config-text.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { Failure } from '../../contracts/failure.ts';
import { readRefusal } from '../../relay/agent/credentials.ts';
import { post, unreachable } from '../../relay/http-client.ts';
import type { HttpPolicy } from '../../relay/redirects.ts';
import { type Instance, openInstance } from '../instance.ts';

const PrivateKey = z.object({ kty: z.string(), crv: z.string(), x: z.string(), d: z.string() });

/** Which gateway this folder has joined. It holds the instance's private key, so only its owner can read it. */
export const Enrolment = z.object({
  gatewayUrl: z.url(),
  instanceId: z.string(),
  name: z.string(),
  privateKey: PrivateKey,
  /** Says which link was used, so that a service that is started with it again does not join again. */
  joinDigest: z.string(),
  /** The owner joined with `--allow-http`. */
  allowHttp: z.boolean().default(false),
});
export type Enrolment = z.infer<typeof Enrolment>;

export function findEnrolment(dir: string): Enrolment | undefined {
  const file = join(dir, DATA_FILES.enrolment);
  return existsSync(file) ? new ConfigText(file, readFileSync(file)).check(Enrolment) : undefined;
}

export function readEnrolment(dir: string): Enrolment {
  const enrolment = findEnrolment(dir);
  if (enrolment) return enrolment;
  throw new Failure(
    `${dir} has not joined a gateway. Run "postern agent join LINK", or name another folder with --dir.`,
  );
}

export function saveEnrolment(dir: string, enrolment: Enrolment): void {
  writeFileAtomic.sync(join(dir, DATA_FILES.enrolment), `${JSON.stringify(enrolment, null, 2)}\n`, { mode: 0o600 });
}

/** Whether the folder has joined with this link, or has joined the gateway that has this URL. */
export function hasJoinedWith(dir: string, url: URL): boolean {
  const enrolment = findEnrolment(dir);
  return enrolment !== undefined && (enrolment.joinDigest === digestOf(url) || `${enrolment.gatewayUrl}/` === url.href);
}

function digestOf(link: URL): string {
  return hash('sha256', link.href, 'base64url');
}

function gatewayOf(link: URL): string {
  const gatewayUrl = /^(.*)\/join\/[^/]+\/?$/.exec(link.origin + link.pathname)?.[1];
  if (gatewayUrl !== undefined) return gatewayUrl;
  throw new Failure(
    `That is not a join link, which ends in /join/<code>. To sign in instead, give only ${link.origin}`,
  );
}

/**
 * Makes a key pair, registers its public half with a join link, and makes the link's Director a manager. A link that
 * has yet to be made is asked for only once the folder is known to be free.
 */
export async function joinGateway(
  dir: string,
  linkSource: URL | (() => Promise<URL>),
  dispatcher: Dispatcher,
  { allowHttp = false }: HttpPolicy = {},
): Promise<Enrolment> {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const instance = openInstance(dir);
  if (!instance) throw new Failure(`An agent is running in ${dir}. Stop it, then join.`);
  try {
    const link = linkSource instanceof URL ? linkSource : await linkSource();
    const gatewayUrl = gatewayOf(link);
    const privateKey = await pendingKey(dir);
    const joined = await redeem(link, privateKey, dispatcher, { allowHttp });
    await admitOwner(instance, joined, gatewayUrl);
    const enrolment = {
      gatewayUrl,
      instanceId: joined.instanceId,
      name: joined.name,
      privateKey,
      joinDigest: digestOf(link),
      allowHttp,
    };
    saveEnrolment(dir, enrolment);
    rmSync(join(dir, DATA_FILES.pendingKey));
    return enrolment;
  } finally {
    instance.close();
  }
}

/** The key is on disk before the link is spent, so a join whose answer was lost can be repeated. */
async function pendingKey(dir: string): Promise<z.infer<typeof PrivateKey>> {
  const file = join(dir, DATA_FILES.pendingKey);
  if (!existsSync(file)) {
    const { privateKey } = await generateKeyPair('Ed25519', { extractable: true });
    await writeFileAtomic(file, JSON.stringify(await exportJWK(privateKey)), { mode: 0o600 });
  }
  return new ConfigText(file, readFileSync(file)).check(PrivateKey);
}

async function redeem(link: URL, { kty, crv, x }: JWK, dispatcher: Dispatcher, policy: HttpPolicy): Promise<Joined> {
  const request = {
    ...policy,
    body: JSON.stringify({ publicKey: { kty, crv, x } }),
    contentType: 'application/json',
    timeoutMs: 30_000,
  };
  const { status, text } = await post(dispatcher, link, request).catch(unreachable(link));
  if (status === 200) return Joined.parse(JSON.parse(text));
  const remedy =
    status >= 500
      ? 'Check that the gateway is running, and use the link again.'
      : 'Check that the link leads to a gateway.';
  throw new Failure(readRefusal(text)?.refused ?? `${link.origin} answered ${status}. ${remedy}`);
}

async function admitOwner({ journal, people }: Instance, { instanceId, name, owner }: Joined, gatewayUrl: string) {
  await journal.commit((tx) => {
    const author = { actor: null, via: { kind: 'cli' } } as const;
    tx.append({ ...author, type: 'instance.joined', data: { instanceId, name, gateway: gatewayUrl } });
    if (people.list().some((member) => member.accountId === owner.accountId)) return;
    const person = {
      accountId: owner.accountId,
      name: owner.name,
      role: 'manager',
      sources: null,
      expiresAt: null,
    } as const;
    people.add(tx, author, person, owner.email);
  });
}
