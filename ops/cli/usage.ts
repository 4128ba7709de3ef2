import type { Command } from '@commander-js/extra-typings';
import { Failure } from '../../contracts/failure.ts';
import type { Split } from '../../instance-agent/usage/totals.ts';
import { command, parsedBy } from './command.ts';
import { parsePeriodEdge } from './journal-time.ts';

const DEFAULT_SPLITS: Split[] = ['day', 'person', 'provider'];
const SPLITS: Split[] = [...DEFAULT_SPLITS, 'model', 'domain'];

function parseSplits(text: string): Split[] {
  return [...new Set(text.split(',').map((word) => word.trim()))].map((word) => {
    const split = SPLITS.find((known) => known === word);
    if (!split) throw new Failure(`Choose from ${SPLITS.join(', ')}, separated by commas.`);
    return split;
  });
}

export function declareUsage(program: Command): void {
  command(program, 'usage', 'Total what modules spent with providers', 'postern usage --since 30d --by person')
    .option('--by <splits>', `any of ${SPLITS.join(',')}`, parsedBy(parseSplits), DEFAULT_SPLITS)
    .option(
      '--since <when>',
      'from this date (2026-03-01), time or span back from now (30d), in UTC',
      parsedBy((text) => parsePeriodEdge(text, 'start')),
    )
    .option(
      '--until <when>',
      'up to and including this date or time',
      parsedBy((text) => parsePeriodEdge(text, 'end')),
    )
    .action(async (options, usage) => {
      if (options.since && options.until && options.since > options.until) {
        usage.error('error: --since is later than --until, so nothing could match. Swap them.');
      }
      const { reportUsage } = await import('../commands/usage.ts');
      reportUsage(options);
    });
}
