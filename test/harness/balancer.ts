import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startProcess } from './process.ts';
import { freePort, tempFolder } from './scratch.ts';

const TEMP_PATHS = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((use) => `${use}_temp_path ${use};`);

/** Starts a real nginx on loopback with the shipped config, changed only in its addresses, certificate and log. */
export async function startBalancer(
  replicaUrls: readonly string[],
  tls?: { certFile: string; keyFile: string },
): Promise<{ url: string; log: () => string }> {
  const [folder, port] = [tempFolder(), await freePort()];
  const hosts = replicaUrls.map((url) => new URL(url).host);
  const site = readFileSync(new URL('../../ops/deploy/nginx.conf', import.meta.url), 'utf8')
    .replaceAll(/127\.0\.0\.1:878[78]/g, () => String(hosts.shift()))
    .replace('listen 443 ssl', `listen 127.0.0.1:${port}${tls ? ' ssl' : ''}`)
    .replace(/ssl_certificate .*/, tls ? `ssl_certificate ${tls.certFile};` : '')
    .replace(/ssl_certificate_key .*/, tls ? `ssl_certificate_key ${tls.keyFile};` : '')
    .replace(/access_log .*/, '');
  const config = `
    daemon off; master_process off; pid nginx.pid; error_log stderr notice;
    events { worker_connections 4096; }
    http { access_log off; ${TEMP_PATHS.join(' ')}\n${site} }`;
  writeFileSync(join(folder, 'nginx.conf'), config);
  const nginx = startProcess('nginx', ['-e', 'stderr', '-p', folder, '-c', 'nginx.conf']);
  await nginx.printed('stderr', /using the ".+" event method/);
  return { url: tls ? `https://localhost:${port}` : `http://127.0.0.1:${port}`, log: nginx.stderr };
}
