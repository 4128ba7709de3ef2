import type { Command } from '@commander-js/extra-typings';
import { Failure } from '../../contracts/failure.ts';
import type { Split } from '../../instance-agent/usage/totals.ts';
import { command, parsedBy } from './command.ts';
import { withPeriod } from './journal-time.ts';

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
  withPeriod(
    command(program, 'usage', 'Total what modules spent with providers', 'postern usage --since 30d --by person'),
  )
    .option('--by <splits>', `any of ${SPLITS.join(',')}`, parsedBy(parseSplits), DEFAULT_SPLITS)
    .action(async (options) => {
      const { reportUsage } = await import('../commands/usage.ts');
      reportUsage(options);
    });
}
