import { median } from './statistics.ts';
import type { Round } from './subject.ts';

export interface Measured {
  name: string;
  against: string[];
  rounds: Round[];
}

const whole = (value: number) => Math.round(value).toLocaleString('en');
const medianOf = ({ rounds }: Measured, figure: keyof Round) => median(rounds.map((round) => round[figure]));

/** A Markdown table of medians. Ratios are to the peer with the most calls a second. */
export function tableOf(all: Measured[]): string {
  const ratio = (measured: Measured, figure: keyof Round) => {
    const [peer] = all
      .filter(({ name }) => measured.against.includes(name))
      .toSorted((a, b) => medianOf(b, 'callsPerSecond') - medianOf(a, 'callsPerSecond'));
    return peer ? `${(medianOf(measured, figure) / medianOf(peer, figure)).toFixed(2)}x` : '';
  };
  const range = ({ rounds }: Measured) => {
    const rates = rounds.map((round) => round.callsPerSecond);
    return `${whole(Math.min(...rates))} to ${whole(Math.max(...rates))}`;
  };
  const columns: Record<string, (measured: Measured) => string> = {
    Row: ({ name }) => name,
    'Calls/s': (measured) => whole(medianOf(measured, 'callsPerSecond')),
    Ratio: (measured) => ratio(measured, 'callsPerSecond'),
    Range: range,
    'p50 ms': (measured) => medianOf(measured, 'p50Ms').toFixed(1),
    'p99 ms': (measured) => medianOf(measured, 'p99Ms').toFixed(1),
    'CPU µs': (measured) => whole(medianOf(measured, 'cpuMicrosPerCall')),
    'CPU ratio': (measured) => ratio(measured, 'cpuMicrosPerCall'),
    'RSS MiB': (measured) => whole(medianOf(measured, 'rssBytes') / 2 ** 20),
  };

  const padded = Object.entries(columns).map(([heading, cellOf], index) => {
    const cells = all.map(cellOf);
    const width = Math.max(heading.length, ...cells.map((cell) => cell.length));
    return index === 0
      ? [heading, '-'.repeat(width), ...cells].map((cell) => cell.padEnd(width))
      : [heading, ':'.padStart(width, '-'), ...cells].map((cell) => cell.padStart(width));
  });
  const line = (at: number) => `| ${padded.map((column) => column[at]).join(' | ')} |`;
  return Array.from({ length: all.length + 2 }, (_, at) => line(at)).join('\n');
}
