import { type Command, InvalidArgumentError } from '@commander-js/extra-typings';
import { parseDuration } from '../../contracts/duration.ts';
import { describeError } from '../../contracts/failure.ts';

/** The options that every command has. */
export interface CommonOptions {
  dir?: string;
  json?: true;
}

/**
 * Declares a command with the common options and an example. Files that declare commands import nothing heavy: an
 * action loads its code from `ops/commands/` when it runs, which keeps `--help` fast and the gateway out of the agent.
 */
export function command<Usage extends string>(parent: Command, usage: Usage, summary: string, example: string) {
  return parent
    .command(usage)
    .description(summary)
    .option('--dir <folder>', "the data folder (default: the platform's data directory)")
    .option('--json', 'print one JSON value a line, and nothing else')
    .addHelpText('after', `\nExample:\n  ${example}`);
}

/** Declares a word that only gathers commands. */
export function group(parent: Command, name: string, summary: string, example: string): Command {
  return parent.command(name).description(summary).addHelpText('after', `\nExample:\n  ${example}`);
}

/** Makes an option parser out of a function that throws, so that a bad value is bad usage. */
export function parsedBy<Value>(parse: (text: string) => Value): (text: string) => Value {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      throw new InvalidArgumentError(describeError(error));
    }
  };
}

export const durationMs = parsedBy(parseDuration);

export function integer(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
    throw new InvalidArgumentError(`Give a whole number ${range}.`);
  };
}
