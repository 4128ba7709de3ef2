import { median } from './statistics.ts';
import type { Round } from './subject.ts';
import type { Work } from './works.ts';

const HEADINGS: Record<keyof Round, string> = {
  callsPerSecond: 'Calls/s',
  p50Ms: 'p50 ms',
  p99Ms: 'p99 ms',
  cpuMicrosPerCall: 'CPU µs',
  rssBytes: 'RSS MiB',
  besidePerSecond: 'Large/s',
};

/** To three digits, or whole. */
const number = (value: number) => (value < 100 ? value.toPrecision(3) : Math.round(value).toLocaleString('en'));

/** A Markdown table. The first column is aligned left, the others right. */
export function markdownTable<Row>(rows: Row[], columns: Record<string, (row: Row) => string>): string {
  const padded = Object.entries(columns).map(([heading, cellOf], index) => {
    const cells = rows.map(cellOf);
    const width = Math.max(heading.length, ...cells.map((cell) => cell.length));
    return index === 0
      ? [heading, '-'.repeat(width), ...cells].map((cell) => cell.padEnd(width))
      : [heading, ':'.padStart(width, '-'), ...cells].map((cell) => cell.padStart(width));
  });
  const line = (at: number) => `| ${padded.map((column) => column[at]).join(' | ')} |`;
  return Array.from({ length: rows.length + 2 }, (_, at) => line(at)).join('\n');
}

/** Medians. Each ratio is to the peer that did best in the work's figure. */
export function tableOf({ by, peers, ours, beside }: Work, results: Map<string, Round[]>): string {
  const valuesOf = (name: string, figure: keyof Round) => results.get(name)?.map((round) => round[figure]) ?? [];
  const medianOf = (name: string, figure: keyof Round) => median(valuesOf(name, figure));
  const moreIsBetter = by === 'callsPerSecond';
  const ofPeers = Object.keys(peers).map((name) => medianOf(name, by));
  const best = moreIsBetter ? Math.max(...ofPeers) : Math.min(...ofPeers);
  const ratioOf = (name: string) => (name in ours ? medianOf(name, by) / best : NaN);

  function verdict(name: string): string {
    const [target, ratio] = [ours[name]?.target, ratioOf(name)];
    if (target === undefined || Number.isNaN(ratio)) return '';
    const met = moreIsBetter ? ratio >= target : ratio <= target;
    return `${moreIsBetter ? '≥' : '≤'} ${Number(target.toFixed(2))}x, ${met ? 'met' : 'missed'}`;
  }
  const column = (figure: keyof Round) => ({
    [HEADINGS[figure]]: (name: string) => number(medianOf(name, figure) / (figure === 'rssBytes' ? 2 ** 20 : 1)),
  });

  return markdownTable([...results.keys()], {
    Row: (name) => name,
    ...column(by),
    Range: (name) => `${number(Math.min(...valuesOf(name, by)))} to ${number(Math.max(...valuesOf(name, by)))}`,
    Ratio: (name) => (Number.isNaN(ratioOf(name)) ? '' : `${ratioOf(name).toFixed(2)}x`),
    Target: verdict,
    ...column('callsPerSecond'),
    ...column('p50Ms'),
    ...column('p99Ms'),
    ...column(beside ? 'besidePerSecond' : 'cpuMicrosPerCall'),
    ...column('rssBytes'),
  });
}
