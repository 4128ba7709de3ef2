import { type ClientMetadata, errors } from 'oidc-provider';
import { CLI_CLIENT_ID } from '../../../contracts/oauth.ts';

export const METADATA_BYTES = 8 * 1024;
const MAX_REDIRECTS = 16;
const MAX_NAME_LENGTH = 80;

/** Besides those that oidc-provider forbids: they lead to no application, or to any. */
const FORBIDDEN_SCHEMES = new Set(['ftp:', 'ws:', 'wss:', 'mailto:', 'intent:', 'view-source:', 'filesystem:']);

/** Metadata that would have the broker fetch a URL, or hold a client to something that consent decides. */
const IGNORED = ['scope', 'sector_identifier_uri', 'id_token_signed_response_alg', 'default_max_age'];

export const CLI_CLIENT: ClientMetadata = {
  client_id: CLI_CLIENT_ID,
  client_name: 'Postern CLI',
  token_endpoint_auth_method: 'none',
  grant_types: ['urn:ietf:params:oauth:grant-type:device_code', 'refresh_token'],
  response_types: [],
  redirect_uris: [],
};

/** Rewrites what a client says of itself, by registration or in a metadata document, into what the broker allows. */
export function applyClientPolicy(metadata: ClientMetadata): void {
  if (metadata.client_id === CLI_CLIENT_ID) return;
  if (JSON.stringify(metadata).length > METADATA_BYTES) {
    throw new errors.InvalidClientMetadata(`client metadata must be under ${METADATA_BYTES} bytes`);
  }
  checkRedirects(metadata.redirect_uris);
  for (const name of IGNORED) delete metadata[name];
  // Native rules take HTTPS, an application's own scheme and loopback on any port, and no other plain HTTP.
  metadata.application_type = 'native';
  metadata.grant_types = ['authorization_code', 'refresh_token'];
  metadata.response_types = ['code'];
  if (typeof metadata.client_name === 'string') metadata.client_name = readable(metadata.client_name);
}

/** Anything that is not a list of URLs is left for oidc-provider to refuse. */
function checkRedirects(redirects: unknown): void {
  if (!Array.isArray(redirects)) return;
  if (redirects.length > MAX_REDIRECTS) {
    throw new errors.InvalidClientMetadata(`redirect_uris must list at most ${MAX_REDIRECTS} URLs`);
  }
  for (const url of redirects.map((redirect) => URL.parse(String(redirect)))) {
    if (url && (url.username || url.password || FORBIDDEN_SCHEMES.has(url.protocol))) {
      throw new errors.InvalidClientMetadata(
        "redirect_uris must use HTTPS, loopback or the application's own scheme, without a user or password",
      );
    }
  }
}

/** Without characters that hide or reorder text, and short enough not to push the rest of a page out of sight. */
function readable(name: string): string | undefined {
  const visible = name.replaceAll(/[\s\p{C}]+/gu, ' ').trim();
  return visible.slice(0, MAX_NAME_LENGTH).replace(/\p{Cs}$/u, '') || undefined;
}
