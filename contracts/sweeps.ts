/* What the gateway tells an admin about a sweep. */
import { z } from 'zod';

/** `stopped` means that its admin lost the authority for it, and `expired` that its deadline came first. */
export const SweepState = z.enum(['running', 'completed', 'expired', 'cancelled', 'stopped']);
export type SweepState = z.infer<typeof SweepState>;

export const StepOutcome = z.enum(['pending', 'diagnosed', 'offline', 'refused', 'failed']);
export type StepOutcome = z.infer<typeof StepOutcome>;

export const SweepStatus = z.object({
  id: z.string(),
  state: SweepState,
  /** The refusal code that stopped it. */
  stoppedBy: z.string().nullable(),
  /** The gateway has no Redis, so the sweep advances only while it is followed. */
  foreground: z.boolean(),
  reason: z.string(),
  startedAt: z.string(),
  deadline: z.string(),
  total: z.int(),
  counts: z.record(StepOutcome, z.int()),
});
export type SweepStatus = z.infer<typeof SweepStatus>;

export const SweepResults = z.object({
  results: z.array(
    z.object({
      instance: z.string(),
      outcome: StepOutcome,
      code: z.string().nullable(),
      at: z.string().nullable(),
      diagnosis: z.unknown(),
    }),
  ),
  nextCursor: z.string().optional(),
});
export type SweepResults = z.infer<typeof SweepResults>;
