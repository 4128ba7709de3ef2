import { type Command, Option } from '@commander-js/extra-typings';
import type { Action, Field } from '../../contracts/control/action.ts';
import { ACTION_GROUPS, ACTION_LIST, type ActionName } from '../../contracts/control/actions.ts';
import type { AccessOptions } from '../login/api-access.ts';
import { group, integer } from './command.ts';
import { apiCommand } from './login.ts';

const load = () => import('../commands/actions.ts');

/** What a person typed, as the API takes it. Commander cannot hold null, so the word for it is kept until then. */
function parse(field: Field, text: string): unknown {
  return field.type === 'integer' && text !== field.nullAs ? integer(field.min, field.max)(text) : text;
}

function describe({ description, nullAs, ...field }: Field): string {
  const choices = field.type === 'choice' ? `: ${field.of.join(', ')}` : '';
  return description + choices + (nullAs === undefined ? '' : `, or "${nullAs}"`);
}

function optionFor(name: string, field: Field): Option {
  const flag = `--${name.replaceAll(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
  if (field.type === 'flag') return new Option(flag, field.description);
  return new Option(`${flag} <${field.type}>`, describe(field))
    .argParser((text) => parse(field, text))
    .makeOptionMandatory(!field.optional);
}

function declareAction(program: Command, name: ActionName, action: Action, cli: NonNullable<Action['cli']>): void {
  const [first = '', verb = '', ...slots] = cli.words.split(' ');
  const example = ['postern', first, verb, cli.example].filter(Boolean).join(' ');
  const parent =
    program.commands.find((each) => each.name() === first) ??
    group(program, first, ACTION_GROUPS[first] ?? '', example);
  const needs = action.role === 'director' ? '' : ` Needs the ${action.role} role.`;
  const command = apiCommand(parent as Command, verb, action.description + needs, example) as unknown as Command;
  const positional = slots.map((slot) => slot.slice(1, -1));
  const fields = Object.entries(action.fields);
  for (const key of positional) {
    const field = action.fields[key];
    if (field) command.argument(`<${key}>`, describe(field), (text) => parse(field, text));
  }
  for (const [key, field] of fields) if (!positional.includes(key)) command.addOption(optionFor(key, field));

  command.action(async () => {
    const options: AccessOptions & Record<string, unknown> = command.opts();
    const values: unknown[] = command.processedArgs;
    const input = fields.map(([key, { nullAs }]) => {
      const value = positional.includes(key) ? values[positional.indexOf(key)] : options[key];
      return [key, nullAs !== undefined && value === nullAs ? null : value] as const;
    });
    await (await load()).runActionCommand(name, Object.fromEntries(input), options, cli.rows);
  });
}

/** Gives a command to each control action that declares its words. A group that exists already is added to. */
export function declareActions(program: Command): void {
  for (const [name, action] of ACTION_LIST) if (action.cli) declareAction(program, name, action, action.cli);
}
