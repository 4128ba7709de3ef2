/* The texts that `gateway init` writes. */

export const GATEWAY_JSON = `// Read when the gateway starts. Every replica needs the same file. docs/gateway.md describes each key.
{
  // Whose X-Forwarded-For is believed: here, the reverse proxy on this machine.
  "trustedProxy": "loopback",

  // Set to false to make the issuers the only way in.
  "passwords": true,

  // OpenID Connect providers to sign in through.
  "issuers": [
    // { "issuer": "https://login.example.com", "name": "Example", "clientId": "postern", "clientSecretEnv": "OIDC_SECRET" },
  ],

  // Whether someone whom an instance's owner invites may make an account.
  "invitations": { "createAccounts": true },

  // Terms that everyone must accept, again after each new version.
  // "usePolicy": { "version": "1", "url": "https://example.com/terms" },

  // Web origins, besides the gateway's own, whose pages may call MCP endpoints.
  "allowedOrigins": [],

  // docs/limits.md lists them.
  "limits": {
    // "callsPerSecond": 50,
  },
}
`;

/** Caddy gets its own certificate, and passes event streams on as they come. */
export function caddyfile(publicUrl: string, port: number): string {
  return `${publicUrl} {
  reverse_proxy 127.0.0.1:${port}
}
`;
}

/** For the `http` block, with a certificate where certbot puts it. */
export function nginxServer(publicUrl: string, port: number): string {
  const url = new URL(publicUrl);
  const listen =
    url.protocol === 'https:'
      ? `listen ${url.port || 443} ssl;
  ssl_certificate /etc/letsencrypt/live/${url.hostname}/fullchain.pem;
  ssl_certificate_key /etc/letsencrypt/live/${url.hostname}/privkey.pem;`
      : `listen ${url.port || 80};`;
  return `server {
  server_name ${url.hostname};
  ${listen}
  location / {
    proxy_pass http://127.0.0.1:${port};
    proxy_http_version 1.1;
    proxy_set_header Host $http_host;
    proxy_set_header X-Forwarded-Host $http_host;
    proxy_set_header X-Forwarded-For $remote_addr;
    proxy_set_header X-Forwarded-Proto $scheme;
    proxy_buffering off;
    proxy_request_buffering off;
    proxy_read_timeout 1h;
    client_max_body_size 0; # The gateway has its own limit, and names it.
  }
}
`;
}
