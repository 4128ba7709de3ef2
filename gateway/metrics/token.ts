import type { GatewayStore } from '../store/store.ts';

/** The bearer token of `/metrics`, which is the same on every replica and opens nothing else. */
export async function metricsToken({ settings }: GatewayStore): Promise<string> {
  return (await settings.secret('metrics')).toString('base64url');
}
