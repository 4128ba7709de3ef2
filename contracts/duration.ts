import { Failure } from './failure.ts';

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const MAX_MS = 100 * 365 * 86_400_000;

/** Milliseconds in a span such as `90s`, `15m`, `2h`, `30d` or `4w`. A bare number is refused: its unit is a guess. */
export function parseDuration(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(text.trim()) ?? [];
  const ms = Math.round(Number(amount) * (UNIT_MS[unit] ?? Number.NaN));
  if (ms > 0 && ms <= MAX_MS) return ms;
  throw new Failure(`"${text}" is not a duration. Write a number and a unit, such as 90s, 15m, 2h or 30d.`);
}
