import type { Command } from '@commander-js/extra-typings';
import { parseDuration } from '../../contracts/duration.ts';
import { Failure } from '../../contracts/failure.ts';
import { type CommonOptions, parsedBy } from './command.ts';

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/;
const SPAN = /^[\d.]+ ?[a-z]$/;
const TIME_OF_DAY = { start: '00:00:00.000', end: '23:59:59.999' };

/**
 * Reads one end of a period: an ISO 8601 date or time, in UTC unless it names an offset, or a span back from now. A
 * bare date stands for the `edge` of that day, so a period includes both of its days.
 */
export function parsePeriodEdge(text: string, edge: 'start' | 'end'): Date {
  if (SPAN.test(text)) return new Date(Date.now() - parseDuration(text));
  const [, day, time = TIME_OF_DAY[edge], zone = 'Z'] = ISO_TIME.exec(text) ?? [];
  const moment = new Date(`${day}T${time}${zone}`);
  // Date would read 30 February as a day in March.
  if (day && !Number.isNaN(moment.getTime()) && new Date(day).toISOString().startsWith(day)) return moment;
  throw new Failure('Write a date (2026-03-31), a time (2026-03-31T14:00Z, 2026-03-31T16:00+02:00) or a span (24h).');
}

const TIMES_HELP = `
Times:
  <when> is a date (2026-03-31), a time (2026-03-31T14:00) or a span back from
  now (90m, 24h, 7d). Dates and times are in UTC unless they end in an offset
  such as +02:00. A bare date includes that whole day, also for --until.`;

const periodStart = parsedBy((text) => parsePeriodEdge(text, 'start'));
const periodEnd = parsedBy((text) => parsePeriodEdge(text, 'end'));

/** Gives a command --since and --until. */
export function withPeriod(declared: Command<[], Pick<CommonOptions, 'dir' | 'json'>>) {
  return declared
    .option('--since <when>', 'only those at or after this time', periodStart)
    .option('--until <when>', 'only those at or before this time', periodEnd)
    .addHelpText('after', TIMES_HELP)
    .hook('preAction', (selection) => {
      const { since, until } = selection.opts();
      if (since && until && since > until) {
        selection.error('error: --since is later than --until, so nothing could match. Swap them.');
      }
    });
}
