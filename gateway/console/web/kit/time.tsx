const UNITS = [
  ['year', 31_536_000],
  ['month', 2_592_000],
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;

const RELATIVE = new Intl.RelativeTimeFormat('en');
const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

function fromNow(date: Date): string {
  const seconds = (date.getTime() - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  if (unit && size) return RELATIVE.format(Math.round(seconds / size), unit);
  return seconds > 5 ? 'within a minute' : 'just now';
}

/** "5 minutes ago", or with `exact` the local date and time. `otherwise` stands in for no time at all. */
export function Time({
  at,
  exact,
  otherwise = 'Never',
}: {
  at: string | number | null | undefined;
  exact?: boolean;
  otherwise?: string;
}) {
  if (at === null || at === undefined) return <span class="muted">{otherwise}</span>;
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={EXACT.format(date)}>
      {exact ? EXACT.format(date) : fromNow(date)}
    </time>
  );
}
