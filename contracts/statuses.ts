/** The statuses that an operation can still leave. */
export const OPEN_STATUSES = ['queued', 'awaiting_approval', 'running'] as const;

export const STATUSES = [
  ...OPEN_STATUSES,
  'succeeded',
  'failed',
  'cancelled',
  'interrupted',
  'not_started',
  'unknown',
] as const;
export type Status = (typeof STATUSES)[number];

export function isOpen(status: Status): boolean {
  return (OPEN_STATUSES as readonly Status[]).includes(status);
}
