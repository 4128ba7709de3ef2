import { commandInstance } from '../../instance-agent/owner/client.ts';
import type { CommandResult } from '../../instance-agent/owner/commands.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print, printTable } from '../cli/output.ts';
import { configOrigin } from './config-origin.ts';
import { instanceFolder } from './data-folder.ts';

type Overview = CommandResult<'tools.overview'>;

export async function showTools(options: CommonOptions & { as?: string; config?: string }): Promise<void> {
  const origin = configOrigin(options);
  const overview = await commandInstance(instanceFolder(options), 'tools.overview', { person: options.as, ...origin });
  if (origin.explicit && origin.file !== overview.file) {
    overview.problems.push(`The running agent uses ${overview.file}. Stop it to try ${origin.file}.`);
  }
  if (options.json) printValues(options, overview);
  else printForPeople(options, overview);
  // A module that was tried may have left timers running in this process.
  process.stdout.write('', () => process.exit());
}

function printValues(options: CommonOptions, { tools, sources, problems }: Overview): void {
  for (const tool of tools) print(options, { kind: 'tool', ...tool });
  for (const source of sources) print(options, { kind: 'source', ...source });
  for (const message of problems) print(options, { kind: 'problem', message });
}

function printForPeople(options: CommonOptions, { file, running, person, tools, sources, problems }: Overview): void {
  const count = tools.filter(({ callable }) => callable).length;
  print(options, null, `${person.name} (${person.role}) can call ${count} of ${tools.length} tools.`, '');
  printTable(
    options,
    tools,
    {
      TOOL: ({ name }) => name,
      SOURCE: ({ source }) => source ?? 'built in',
      ACCESS: ({ access }) => access,
      ROLE: ({ role }) => role,
      REACH: ({ reach }) => reach,
      CALLABLE: ({ reason }) => (reason === undefined ? 'yes' : `no. ${reason}`),
    },
    'There are no tools.',
  );
  print(
    options,
    null,
    '',
    sources.length === 0
      ? `There are no sources. Name some in ${file}.`
      : `Sources, from ${file}${running ? '' : ' (the agent is stopped, so they were started for a moment)'}:`,
    ...sources.flatMap(({ name, state, detail }) => [
      `  ${name}: ${state.replace('_', ' ')}`,
      ...(detail?.split('\n').map((line) => `    ${line}`) ?? []),
    ]),
    ...(problems.length > 0 ? ['', 'Problems:', ...problems.map((problem) => `  ${problem}`)] : []),
  );
}
