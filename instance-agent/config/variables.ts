import { homedir } from 'node:os';
import { basename, sep } from 'node:path';
import { Failure } from '../../contracts/failure.ts';
import { CREDENTIAL_NAME, CREDENTIAL_NAME_RULE, setCommand } from '../credentials/names.ts';
import { placeholder } from './personal.ts';

/** What variables stand for. */
export interface Surroundings {
  env: Record<string, string | undefined>;
  /** Where relative paths start. */
  workspace: string;
  dataDir: string;
  input: (name: string) => string | undefined;
}

/** A leading `~`, the escape `$${`, or a variable, whose default may hold other variables. */
const TOKEN = /^~(?=\/|$)|\$\$\{|\$\{((?:[^{}]|\{[^{}]*\})*)\}/g;
const ENVIRONMENT = /^(?:env:)?(?<name>[A-Za-z_]\w*)(?::-(?<fallback>.*))?$/s;
const STORED = /^(?<kind>input:|credential\.)(?<name>.*)$/s;

/**
 * Expands the variables in text from a config file, in one pass, so that what a variable holds stays as it is. Throws
 * a `Failure` for one that has no value. The message never holds a value.
 */
export function expand(text: string, surroundings: Surroundings): string {
  return text.replaceAll(TOKEN, (token, variable: string | undefined) => {
    if (variable === undefined) return token === '~' ? homedir() : '${';
    return valueOf(variable, surroundings) ?? token;
  });
}

/** Nothing for text that is no variable of a config, such as a shell's `${1}`. */
function valueOf(variable: string, surroundings: Surroundings): string | undefined {
  const fixed = fixedValues(surroundings).get(variable);
  if (fixed !== undefined) return fixed;

  const { kind, name: stored } = STORED.exec(variable)?.groups ?? {};
  if (stored !== undefined) {
    if (!CREDENTIAL_NAME.test(stored)) throw new Failure(CREDENTIAL_NAME_RULE);
    const value = kind === 'input:' ? surroundings.input(stored) : placeholder(variable);
    if (value !== undefined) return value;
    throw new Failure(`\${${variable}} is not stored. Store it with "${setCommand(stored)}".`);
  }

  const { name, fallback } = ENVIRONMENT.exec(variable)?.groups ?? {};
  if (name !== undefined) {
    const value = Object.hasOwn(surroundings.env, name) ? surroundings.env[name] : undefined;
    if (fallback !== undefined) return value || expand(fallback, surroundings);
    if (value !== undefined) return value;
    throw new Failure(
      `the variable ${name} is not set. Put it in an "envFile", or in the agent's environment and restart the agent.`,
    );
  }

  const family = /^[A-Za-z]+[.:]/.exec(variable)?.[0];
  if (family) throw new Failure(`Postern has no such variable as \${${family}…}. If it is plain text, write $\${.`);
  return undefined;
}

function fixedValues({ workspace, dataDir }: Surroundings): Map<string, string> {
  return new Map([
    ['workspaceFolder', workspace],
    ['workspaceRoot', workspace],
    ['workspaceFolderBasename', basename(workspace)],
    ['userHome', homedir()],
    ['dataDir', dataDir],
    ['pathSeparator', sep],
    ['/', sep],
    ['person.id', placeholder('person.id')],
  ]);
}
