/* What the CLI posts below `API_PATH`. Each answer is the result, or a `Refusal` under its HTTP status. */
import { z } from 'zod';

export const INSTANCES_PATH = '/instances';

/** Makes an instance for the caller. Only with `rejoin` does it touch one that exists. */
export const InstanceRequest = z.strictObject({ name: z.string().max(200), rejoin: z.boolean().default(false) });
export type InstanceRequest = z.infer<typeof InstanceRequest>;

export const JoinOffer = z.object({ joinUrl: z.url() });
export type JoinOffer = z.infer<typeof JoinOffer>;
