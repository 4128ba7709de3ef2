import type { ActionName } from '../../contracts/control/actions.ts';
import { Failure } from '../../contracts/failure.ts';
import { isJsonObject, type JsonObject } from '../../contracts/json.ts';
import { isRefusal } from '../../contracts/refusals.ts';
import { print, printable, printTable } from '../cli/output.ts';
import { type AccessOptions, apiAccess } from '../login/api-access.ts';
import { sendAction } from '../login/send-action.ts';
import { dataFolder } from './data-folder.ts';

/** Runs a control action under the command's credential. Throws a `Failure` if it is refused. */
export async function callAction(name: ActionName, input: object, options: AccessOptions): Promise<JsonObject> {
  const result = await sendAction(dataFolder(options), await apiAccess(options), name, input);
  if (isRefusal(result)) throw new Failure(result.message);
  return result;
}

/** Prints the list named `rows`, or else the whole result. */
export async function runActionCommand(name: ActionName, input: object, options: AccessOptions, rows?: string) {
  const result = await callAction(name, input, options);
  const list = rows === undefined ? undefined : result[rows];
  if (!Array.isArray(list)) return print(options, result, ...outline(result));
  const objects = list.filter(isJsonObject);
  const keys = new Set(objects.flatMap((row) => Object.keys(row)));
  const columns = [...keys].map((key) => [heading(key), (row: JsonObject) => cell(row[key])] as const);
  printTable(options, objects, Object.fromEntries(columns), `There are no ${rows}.`);
  if (typeof result.nextCursor === 'string') {
    process.stderr.write(`There are more. Add --cursor ${printable(result.nextCursor)}\n`);
  }
}

/** A line for each field. An object, or a list of them, is indented below its name. */
function outline(object: JsonObject): string[] {
  const width = Math.max(...Object.keys(object).map((key) => key.length));
  return Object.entries(object).flatMap(([key, value]) => {
    const rows = Array.isArray(value) && value.some(isJsonObject) ? value.map(cell) : [];
    const nested = isJsonObject(value) ? outline(value) : rows;
    return nested.length > 0
      ? [key, ...nested.map((line) => `  ${line}`)]
      : `${key.padEnd(width)}  ${cell(value) || '-'}`;
  });
}

function heading(key: string): string {
  return key.replaceAll(/[A-Z]/g, ' $&').toUpperCase();
}

function cell(value: unknown): string {
  if (Array.isArray(value)) return value.map(cell).join(',');
  if (!isJsonObject(value)) return typeof value === 'string' ? value : (JSON.stringify(value ?? undefined) ?? '-');
  const given = Object.entries(value).filter(([, each]) => each !== null);
  return given.map(([key, each]) => `${key}=${cell(each)}`).join(' ') || '-';
}
