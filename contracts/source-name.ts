/** The name of the source that a config calls `key`. Scopes and `--sources` are split at spaces and commas. */
export function sourceName(key: string): string {
  return key.trim().replaceAll(/[\s,\p{C}]+/gu, '_');
}
