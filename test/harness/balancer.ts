import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startProcess } from './process.ts';
import { freePort, tempFolder } from './scratch.ts';

const TEMP_PATHS = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((use) => `${use}_temp_path ${use};`);

/** Starts a real nginx on loopback that takes the replicas in turn. Call `providePrograms('nginx')` first. */
export async function startBalancer(replicaUrls: readonly string[]): Promise<{ url: string; log: () => string }> {
  const [folder, port] = [tempFolder(), await freePort()];
  const config = `
    daemon off; master_process off; pid nginx.pid; error_log stderr notice;
    events { worker_connections 4096; }
    http {
      access_log off; client_body_buffer_size 1m; ${TEMP_PATHS.join(' ')}
      upstream replicas {
        # By default one failure bars a replica for 10 s, by when the other may be the one that is restarting.
        ${replicaUrls.map((url) => `server ${new URL(url).host} max_fails=0;`).join(' ')}
        keepalive 64;
      }
      server {
        listen 127.0.0.1:${port};
        location / {
          proxy_pass http://replicas;
          proxy_http_version 1.1;
          proxy_set_header Connection "";
          proxy_set_header Host $http_host;
          proxy_buffering off;
          # Without "non_idempotent", a POST goes to the next replica only if none of it was sent to the first.
          proxy_next_upstream error timeout http_503;
        }
      }
    }`;
  writeFileSync(join(folder, 'nginx.conf'), config);
  const nginx = startProcess('nginx', ['-e', 'stderr', '-p', folder, '-c', 'nginx.conf']);
  await nginx.printed('stderr', /using the ".+" event method/);
  return { url: `http://127.0.0.1:${port}`, log: nginx.stderr };
}
