export const DEFAULT_PORT = 8787;
export const DEFAULT_REDIS_PREFIX = 'postern';

/** Where clients reach an instance. Without a name, the URL reaches the caller's own. */
export function mcpUrl(publicUrl: string, instanceName?: string): string {
  return below(publicUrl, instanceName === undefined ? 'mcp' : `mcp/${instanceName}`);
}

/** The link that `postern agent join` redeems. */
export function joinUrl(publicUrl: string, code: string): string {
  return below(publicUrl, `join/${code}`);
}

/** The page where an invitation is redeemed. */
export function inviteUrl(brokerUrl: string, code: string): string {
  return below(brokerUrl, `invite/${code}`);
}

export function isLoopback(url: string | URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test((typeof url === 'string' ? new URL(url) : url).hostname);
}

function below(publicUrl: string, path: string): string {
  return `${publicUrl.replace(/\/+$/, '')}/${path}`;
}
