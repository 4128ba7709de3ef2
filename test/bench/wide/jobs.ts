import assert from 'node:assert/strict';
import type { RawClient } from '../../harness/rpc.ts';

/** Does the thing once, and throws unless it went right. It returns a time only if some of its own does not count. */
export type Job = () => Promise<number | void>;

/** Jobs by the name of their row. */
export type Jobs = Record<string, Job>;

/** The result of a call that must succeed. */
export async function resultOf(client: RawClient, tool: string, args: object = {}): Promise<string> {
  const { result, error } = await client.call(tool, args);
  assert.ok(result && !result.isError, `${tool}: ${JSON.stringify(result ?? error)}`);
  return JSON.stringify(result);
}
