import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { parse } from 'dotenv';
import { Failure } from '../../contracts/failure.ts';

const HEADER = "# The service's environment, for what may be secret. Add NAME='value' lines, then restart it.\n";

/** Adds to a file for Node's `--env-file`, in which the last line for a name wins. The owner's own lines stay. */
export function keepInEnvFile(file: string, variables: Record<string, string | undefined>): void {
  const text = existsSync(file) ? readFileSync(file, 'utf8') : undefined;
  const kept = parse(text ?? '');
  const lines = Object.entries(variables).flatMap(([name, value]) =>
    value === undefined || value === kept[name] ? [] : [`${name}=${quote(name, value)}\n`],
  );
  const start = text === undefined ? HEADER : text.endsWith('\n') ? '' : '\n';
  appendFileSync(file, start + lines.join(''), { mode: 0o600 });
}

/** The format has no escapes, only a choice of quotes. */
function quote(name: string, value: string): string {
  const mark = ["'", '`'].find((candidate) => !value.includes(candidate));
  if (mark === undefined) throw new Failure(`${name} holds both ' and \`. Write one of them as %27 or %60.`);
  return mark + value + mark;
}
