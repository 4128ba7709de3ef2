/* Below `API_PATH`, each control action is a POST to its name. The answer is its result, or a `Refusal`. */
import { z } from 'zod';
import { PLATFORM_ROLES } from './roles.ts';

/** Tells the holder of any token whose it is and what it may do, so that a client can refuse early. */
export const STANDING_PATH = '/standing';

export const Verdict = z.object({
  accountId: z.string(),
  role: z.enum(PLATFORM_ROLES),
  scopes: z.array(z.string()),
  confined: z.boolean(),
});
export type Verdict = z.infer<typeof Verdict>;

export const JOIN_LINK_PATH = '/account_join_link';

export const JoinOffer = z.object({ joinUrl: z.url() });
