import { z } from 'zod';
import { isLoopback } from './addresses.ts';
import { LimitOverrides } from './config-text.ts';
import { parseDuration } from './duration.ts';
import { describeError } from './failure.ts';

const Text = z.string().min(1);
const WebUrl = z.url({ protocol: /^https?$/, abort: true });
const SecureUrl = WebUrl.refine(
  (url) => new URL(url).protocol === 'https:' || isLoopback(url),
  'Use https, since plain HTTP is safe only on loopback',
);

const DurationMs = z.string().transform((text, context) => {
  try {
    return parseDuration(text);
  } catch (error) {
    context.addIssue(describeError(error).replace(/\.$/, ''));
    return z.NEVER;
  }
});

/** An OpenID Connect provider through which people may sign in. */
export const Issuer = z
  .strictObject({
    /** Exactly as its ID tokens spell it. */
    issuer: SecureUrl,
    /** What the sign-in page calls it. */
    name: Text,
    clientId: Text,
    clientSecret: Text.optional(),
    /** The environment variable that holds the secret. */
    clientSecretEnv: Text.optional(),
    scopes: z.array(Text).default(['openid']),
    /** For each claim: `true` if any value will do, or else the value or values of which it must have one. */
    requiredClaims: z.record(Text, z.union([z.literal(true), Text, z.array(Text).min(1)])).default({}),
    /** In milliseconds once parsed. No grant outlives its sign-in by more, so someone who has left loses access. */
    maxAge: DurationMs.prefault('7d'),
  })
  .refine(
    ({ clientSecret, clientSecretEnv }) => (clientSecret === undefined) !== (clientSecretEnv === undefined),
    'Give either clientSecret or clientSecretEnv',
  );
export type Issuer = z.infer<typeof Issuer>;

/** Everyone accepts it before they get access, and again when `version` changes. */
export const UsePolicy = z
  .strictObject({ version: Text, text: Text.optional(), url: WebUrl.optional() })
  .refine(({ text, url }) => text !== undefined || url !== undefined, 'Give the policy as text or url');
export type UsePolicy = z.infer<typeof UsePolicy>;

/** `gateway.json`, in the gateway's data folder. Every replica of a fleet needs the same one. */
export const GatewayConfig = z
  .strictObject({
    /** Web origins, besides the gateway's own, whose pages may call MCP endpoints. */
    allowedOrigins: z.array(z.url().transform((url) => new URL(url).origin)).default([]),
    issuers: z.array(Issuer).default([]),
    /** False leaves the issuers as the only way in. */
    passwords: z.boolean().default(true),
    /** Whether someone whom an instance's owner invites may make an account. */
    invitations: z.strictObject({ createAccounts: z.boolean().default(true) }).prefault({}),
    usePolicy: UsePolicy.optional(),
    /** The proxies whose X-Forwarded-For is believed, as Fastify's `trustProxy` takes them. */
    trustedProxy: z.union([z.boolean(), Text, z.array(Text)]).default(false),
    /** Set when the broker runs apart from the gateway. */
    broker: z.strictObject({ url: SecureUrl.transform((url) => url.replace(/\/+$/, '')) }).optional(),
    limits: LimitOverrides.default({}),
  })
  .refine(({ passwords, issuers }) => passwords || issuers.length > 0, {
    path: ['passwords'],
    message: 'Nobody could sign in. Add an issuer, or allow passwords',
  });
export type GatewayConfig = z.infer<typeof GatewayConfig>;
