import { type Command, Option } from '@commander-js/extra-typings';
import { STATUSES } from '../../contracts/statuses.ts';
import { command, group, integer } from './command.ts';

const load = () => import('../commands/operations.ts');

export function declareOperations(program: Command): void {
  const op = group(program, 'op', 'See and steer operations', 'postern op list --status running');

  command(op, 'list', 'List operations, newest first', 'postern op list --status interrupted')
    .addOption(new Option('--status <status>', 'only those with this status').choices(STATUSES))
    .option('--limit <n>', 'how many', integer(1, 10_000), 50)
    .action(async (options) => (await load()).listOperations(options));

  command(op, 'show <id>', 'Show one, with its arguments and result', 'postern op show op_…').action(
    async (id, options) => (await load()).showOperation(id, options),
  );

  command(
    op,
    'approve <id>',
    'Let one that waits for approval run. "op show" has its arguments',
    'postern op approve op_…',
  ).action(async (id, options) => (await load()).approveOperation(id, options));

  command(op, 'deny <id>', 'Refuse one that waits for approval', 'postern op deny op_… --reason "Not on a Friday"')
    .option('--reason <text>', 'what the caller is told')
    .action(async (id, options) => (await load()).denyOperation(id, options));

  command(op, 'cancel <id>', 'Ask one to stop', 'postern op cancel op_…').action(async (id, options) =>
    (await load()).cancelOperation(id, options),
  );

  command(
    op,
    'resolve <id>',
    'Record what you found of an interrupted one',
    'postern op resolve op_… --status succeeded --note "The mail went out"',
  )
    .addOption(
      new Option('--status <status>', 'whether it took effect')
        .choices(['succeeded', 'failed'] as const)
        .makeOptionMandatory(),
    )
    .option('--note <text>', 'what you found; it goes into the journal')
    .action(async (id, options) => (await load()).resolveOperation(id, options));
}
