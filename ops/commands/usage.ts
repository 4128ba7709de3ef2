import { join } from 'node:path';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { type Total, type TotalsQuery, usageTotals } from '../../instance-agent/usage/totals.ts';
import { JournalReader } from '../../journal/reader.ts';
import type { CommonOptions } from '../cli/command.ts';
import { printTable } from '../cli/output.ts';
import { instanceFolder } from './data-folder.ts';

const COST = new Intl.NumberFormat('en', { minimumFractionDigits: 2, maximumFractionDigits: 6 });

export function reportUsage(options: CommonOptions & TotalsQuery): void {
  const reader = JournalReader.open(join(instanceFolder(options), DATA_FILES.instance));
  try {
    const splits = options.by.map((split) => [split.toUpperCase(), (total: Total) => total[split] ?? '-'] as const);
    printTable(
      options,
      usageTotals(reader.db, options),
      {
        ...Object.fromEntries(splits),
        RECEIPTS: ({ receipts }) => String(receipts),
        'TOKENS IN': ({ inputTokens }) => String(inputTokens),
        'TOKENS OUT': ({ outputTokens }) => String(outputTokens),
        COST: ({ cost, currency }) => `${COST.format(cost)} ${currency}`,
      },
      'No usage was recorded in this period.',
    );
  } finally {
    reader.close();
  }
}
