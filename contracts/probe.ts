/* What `postern doctor` asks of a gateway. Neither request opens a channel, so a running agent does not notice them. */
import { z } from 'zod';

/** `GET` streams a `Probe` to anyone. `POST`, with an instance's proof, answers with its `Standing`. */
export const PROBE_PATH = '/agent/probe';

/** The stream ends this long after its `Probe`. A reader who gets both together is behind something that buffers. */
export const PROBE_HOLD_MS = 3000;
export const PROBE_END = ': end\n\n';

export const Probe = z.object({
  now: z.number(),
  publicUrl: z.string(),
  /** The ids of the public assertion keys, which tell one gateway from another. */
  kids: z.array(z.string()),
  /** The request came through a proxy that `trustedProxy` does not name. */
  proxyDistrusted: z.boolean(),
});
export type Probe = z.infer<typeof Probe>;

export const Standing = z.object({ connected: z.boolean() });
export type Standing = z.infer<typeof Standing>;
