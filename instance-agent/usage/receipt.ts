import { z } from 'zod';

const Label = z.string().min(1).max(200);
const Count = z.int().min(0);

/** What a provider charged for one request. An unknown field is an error, since a misspelt count would total zero. */
export const Receipt = z.strictObject({
  provider: Label,
  model: Label.optional(),
  inputTokens: Count.optional(),
  outputTokens: Count.optional(),
  cost: z.number().min(0).optional(),
  /** Costs in different currencies are never added up. */
  currency: Label.default('USD'),
  /** The provider's own id for the request, to find it on their invoice. */
  requestId: Label.optional(),
  /** The domain to charge, where it is not the call's. */
  domain: Label.optional(),
});
export type Receipt = z.input<typeof Receipt>;
