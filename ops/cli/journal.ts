import type { Command } from '@commander-js/extra-typings';
import { command, group, parsedBy } from './command.ts';
import { parsePeriodEdge } from './journal-time.ts';

const LIST_EXAMPLE = 'postern journal list --type call --since 24h';
const TIMES_HELP = `
Times:
  <when> is a date (2026-03-31), a time (2026-03-31T14:00) or a span back from
  now (90m, 24h, 7d). Dates and times are in UTC unless they end in an offset
  such as +02:00. A bare date includes that whole day, also for --until.`;

const periodStart = parsedBy((text) => parsePeriodEdge(text, 'start'));
const periodEnd = parsedBy((text) => parsePeriodEdge(text, 'end'));

export function declareJournal(program: Command): void {
  const journal = group(program, 'journal', 'Read and check the record of who did what', LIST_EXAMPLE);

  command(journal, 'list', 'Show entries, oldest first', LIST_EXAMPLE)
    .option('--actor <person>', 'only those by this person: an id, a name or an email address')
    .option('--type <type>', 'only this type (call.finished) or family of types (call)')
    .option('--tool <name>', 'only those about this tool')
    .option('--since <when>', 'only those at or after this time', periodStart)
    .option('--until <when>', 'only those at or before this time', periodEnd)
    .addHelpText('after', TIMES_HELP)
    .action(async (options, list) => {
      if (options.since && options.until && options.since > options.until) {
        list.error('error: --since is later than --until, so nothing could match. Swap them.');
      }
      const { listJournal } = await import('../commands/journal-list.ts');
      await listJournal(options);
    });

  command(journal, 'verify', 'Check that no entry was changed, moved or removed', 'postern journal verify').action(
    async (options) => {
      const { reportVerdict } = await import('../commands/journal-verify.ts');
      reportVerdict(options);
    },
  );
}
