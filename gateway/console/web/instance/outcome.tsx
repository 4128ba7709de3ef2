import type { Status } from '../../../../contracts/statuses.ts';
import { Badge, type Tone } from '../kit/states.tsx';
import { capitalized } from './words.ts';

const TONES: Record<string, Tone> = {
  queued: 'neutral',
  awaiting_approval: 'notice',
  running: 'neutral',
  succeeded: 'good',
  failed: 'danger',
  cancelled: 'neutral',
  interrupted: 'notice',
  not_started: 'danger',
  unknown: 'notice',
} satisfies Record<Status, Tone>;

/** How a call stands. One that never started is named by the reason, such as "Approval denied". */
export function Outcome({ status, code }: { status: string; code?: string | undefined }) {
  if (!status) return null;
  return <Badge tone={TONES[status]}>{capitalized(status === 'not_started' && code ? code : status)}</Badge>;
}
