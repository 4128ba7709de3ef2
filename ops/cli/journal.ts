import { type Command, Option } from '@commander-js/extra-typings';
import { command, group } from './command.ts';
import { withPeriod } from './journal-time.ts';

const LIST_EXAMPLE = 'postern journal list --type call --since 24h';
const EXPORT_EXAMPLE = 'postern journal export --since 2026-03-01 --until 2026-03-31 --out march.csv';
const FORMATS = ['jsonl', 'csv'] as const;

/** Declares a command that works on the entries that its options select. */
function selecting(journal: Command, name: 'list' | 'export', summary: string, example: string) {
  return withPeriod(command(journal, name, summary, example))
    .option('--actor <person>', 'only those by this person: an id, a name or an email address')
    .option('--type <type>', 'only this type (call.finished) or family of types (call)')
    .option('--tool <name>', 'only those about this tool');
}

export function declareJournal(program: Command): void {
  const journal = group(program, 'journal', 'Read and check the record of who did what', LIST_EXAMPLE);

  selecting(journal, 'list', 'Show entries, oldest first', LIST_EXAMPLE)
    .option('--follow', 'keep showing entries as they are written, until interrupted')
    .action(async (options) => {
      const { listJournal } = await import('../commands/journal-list.ts');
      await listJournal(options);
    });

  selecting(journal, 'export', 'Write entries as JSON Lines, or as CSV for a spreadsheet', EXPORT_EXAMPLE)
    .addOption(new Option('--format <format>', 'default: csv if --out ends in .csv, else jsonl').choices(FORMATS))
    .option('--out <file>', 'write to this file, replacing it (default: stdout)')
    .option('--proof <file>', 'JSON Lines: where to write what "verify --file" needs (default: beside --out)')
    .action(async (options, exporting) => {
      const format = options.format ?? (options.out?.toLowerCase().endsWith('.csv') ? 'csv' : 'jsonl');
      if (format === 'csv' && options.json && options.out === undefined) {
        exporting.error('error: --json keeps stdout for JSON, so CSV needs --out.');
      }
      if (format === 'csv' && options.proof !== undefined) exporting.error('error: only JSON Lines can have a proof.');
      const { exportJournal } = await import('../commands/journal-export.ts');
      await exportJournal({ ...options, format });
    });

  command(
    journal,
    'rebuild',
    'Derive People, operations and the record again from the entries',
    'postern journal rebuild',
  ).action(async (options) => {
    const { rebuildJournal } = await import('../commands/journal-rebuild.ts');
    await rebuildJournal(options);
  });

  command(journal, 'verify', 'Check that no entry was changed, moved or removed', 'postern journal verify')
    .addOption(new Option('--require-witness', 'fail if the gateway cannot be asked').conflicts('file'))
    .option('--file <export>', 'check this JSON Lines export instead, with no data folder or network')
    .option('--proof <file>', "with --file: its proof (default: the export's name with .proof added)")
    .option('--key <x>', 'with --file: the public key that must have signed it, as "x" in "postern openapi key"')
    .option('--root <hash>', 'with --file: the root that it must have')
    .action(async (options, verifying) => {
      if (options.file !== undefined) {
        const { reportExport } = await import('../commands/journal-verify-export.ts');
        return reportExport(options.file, options);
      }
      if (options.proof ?? options.key ?? options.root)
        verifying.error('error: --proof, --key and --root need --file.');
      const { reportVerdict } = await import('../commands/journal-verify.ts');
      return reportVerdict(options);
    });
}
