import { z } from 'zod';
import { LimitOverrides } from './config-text.ts';

/** `gateway.json`, in the gateway's data folder. Every replica of a fleet needs the same one. */
export const GatewayConfig = z.strictObject({
  /** Web origins, besides the gateway's own, whose pages may call MCP endpoints. */
  allowedOrigins: z.array(z.url().transform((url) => new URL(url).origin)).default([]),
  limits: LimitOverrides.default({}),
});
export type GatewayConfig = z.infer<typeof GatewayConfig>;
