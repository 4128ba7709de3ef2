import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { joinUrl, mcpUrl } from '../../contracts/addresses.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { Failure } from '../../contracts/failure.ts';
import { type Director, handleOf } from '../../gateway/store/directors.ts';
import type { Instance } from '../../gateway/store/instances.ts';
import { type GatewayStore, openGatewayStore } from '../../gateway/store/store.ts';
import { type HttpPolicy, requireTls } from '../../relay/redirects.ts';
import { print } from '../cli/output.ts';
import { dataFolder } from './data-folder.ts';
import { readGatewayConfig } from './gateway-config.ts';
import { caddyfile, GATEWAY_JSON, nginxServer } from './gateway-init-files.ts';
import { inviteAccount } from './gateway-sign-in.ts';
import type { StoreOptions } from './gateway-store.ts';
import { operator } from './gateway-store.ts';

interface InitOptions extends StoreOptions, HttpPolicy {
  publicUrl: string;
  owner: string;
  name?: string;
  instance?: string;
  port: number;
}

/** Does whatever has not been done. A second run renews the links that are unused, and touches nothing in use. */
export async function gatewayInit(options: InitOptions): Promise<void> {
  const { publicUrl, port, database } = options;
  requireTls(new URL(publicUrl), options);
  const dir = dataFolder(options);
  const { joinLinkMs } = readGatewayConfig(dir).limits;
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const store = (await openGatewayStore({ dir, database })).as(operator());
  try {
    await refuseToMove(store, publicUrl);
    const owner = await ownerOf(store, options);
    const { instance, joinCode } = await firstInstance(store, owner, options.instance, joinLinkMs);
    await store.settings.set('publicUrl', publicUrl);
    const invitation = (await canSignIn(store, owner))
      ? undefined
      : await inviteAccount(store, owner, 'welcome', options);

    const configFile = join(dir, DATA_FILES.gatewayConfig);
    if (!existsSync(configFile)) writeFileSync(configFile, GATEWAY_JSON, { mode: 0o600 });
    const proxies = { caddy: caddyfile(publicUrl, port), nginx: nginxServer(publicUrl, port) };
    const link = joinCode === undefined ? null : joinUrl(publicUrl, joinCode);
    const url = mcpUrl(publicUrl, instance.name);
    print(
      options,
      { inviteUrl: invitation?.inviteUrl ?? null, joinUrl: link, url, configFile, proxies },
      `The gateway's settings are in ${configFile}`,
      '',
      '1. Put a reverse proxy with TLS in front of it.',
      ...offerFile('Caddy', join(dir, 'Caddyfile'), proxies.caddy),
      ...offerFile('Or nginx', join(dir, 'nginx.conf'), proxies.nginx),
      '',
      '2. Start it, now and at boot: "postern service install", with the same --dir, --port and --database.',
      '',
      ...(link === null
        ? [`3. The agent of "${instance.name}" has joined.`]
        : [
            `3. On the machine with the tools, run this within ${joinLinkMs / 60_000} minutes. It works once.`,
            '',
            `  postern service install --join ${link}${options.allowHttp ? ' --allow-http' : ''}`,
          ]),
      '',
      `4. ${invitation?.lines[0] ?? `${handleOf(owner)} can already sign in.`}`,
      ...(invitation?.lines.slice(1) ?? []),
      '',
      `5. Paste ${url} into claude.ai or another client.`,
    );
  } finally {
    await store.close();
  }
}

async function refuseToMove({ settings, instances }: GatewayStore, publicUrl: string): Promise<void> {
  const known = (await settings.get('publicUrl')) ?? publicUrl;
  if (known === publicUrl || (await instances.list()).every(({ publicKey }) => publicKey === null)) return;
  throw new Failure(
    `Agents have joined this gateway at ${known}. Give that URL, or move it with "postern gateway start --public-url".`,
  );
}

async function ownerOf({ directors }: GatewayStore, { owner: email, name }: InitOptions): Promise<Director> {
  const named = await directors.byEmail(email);
  if (named?.role === 'owner') return named;
  const other = (await directors.list()).find(({ role }) => role === 'owner');
  if (other) {
    throw new Failure(
      `This gateway's owner is ${handleOf(other)}. Give that address, or add others with "postern gateway director add".`,
    );
  }
  if (named) return directors.setRole(named.id, 'owner');
  return directors.add({ email, name: name ?? email.replace(/(?<=.)@.*/, ''), role: 'owner' });
}

async function firstInstance(
  { instances }: GatewayStore,
  owner: Director,
  name: string | undefined,
  joinLinkMs: number,
): Promise<{ instance: Instance; joinCode?: string }> {
  const instance = (await instances.ownedBy(owner.id)).find((owned) => name === undefined || owned.name === name);
  if (!instance) return instances.add({ name: name ?? 'main', ownerId: owner.id, joinLinkMs });
  return instance.publicKey ? { instance } : { instance, joinCode: await instances.rejoin(instance.id, joinLinkMs) };
}

async function canSignIn({ directors, identities }: GatewayStore, { id }: Director): Promise<boolean> {
  if ((await directors.passwordHash(id)) !== undefined) return true;
  return (await identities.list()).some(({ directorId }) => directorId === id);
}

/** Saves a proxy's config, setting aside a file that says something else, and returns the lines that present it. */
function offerFile(proxy: string, file: string, text: string): string[] {
  const earlier = existsSync(file) ? readFileSync(file, 'utf8') : text;
  if (earlier !== text) writeFileSync(`${file}.old`, earlier);
  writeFileSync(file, text);
  const heading = `   ${proxy}, saved as ${file}${earlier === text ? '' : ' (the earlier one now ends in .old)'}:`;
  const lines = text.trimEnd().split('\n');
  return ['', heading, '', ...lines.map((line) => `     ${line}`)];
}
