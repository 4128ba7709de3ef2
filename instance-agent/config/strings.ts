import { isJsonObject } from '../../contracts/json.ts';

/** Where a value stands within a config. */
export type Path = (string | number)[];

/** A copy of a JSON value with each string changed. Keys stay as they are. */
export function mapStrings<Value>(value: Value, change: (text: string, path: Path) => string, path: Path = []): Value {
  if (typeof value === 'string') return change(value, path) as Value;
  if (Array.isArray(value)) return value.map((item: unknown, i) => mapStrings(item, change, [...path, i])) as Value;
  if (!isJsonObject(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, mapStrings(item, change, [...path, key])]);
  return Object.fromEntries(entries) as Value;
}

export function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}
