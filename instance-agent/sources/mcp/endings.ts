import { isSpecType } from '@modelcontextprotocol/client';
import { RPC_ERRORS } from '../../../contracts/calls.ts';
import type { JsonObject } from '../../../contracts/json.ts';
import { endedWith, type Ending } from '../../../contracts/operations.ts';
import { errorResult } from '../../../contracts/results.ts';
import type { Call } from '../source.ts';
import type { Conclusion } from './conversation.ts';

/**
 * A result that clients would reject makes a finished write look like bad arguments, and the model repeats it.
 * So what the protocol has no form for is passed on as text.
 */
export function presentable(result: JsonObject): JsonObject {
  if (Array.isArray(result.content) && isSpecType.CallToolResult(result)) return result;
  const asText = (value: unknown) => ({
    type: 'text',
    text: typeof value === 'string' ? value : JSON.stringify(value),
  });
  const content = [result.content ?? []]
    .flat()
    .map((block) => (isSpecType.ContentBlock(block) ? block : asText(block)));
  const mended = { ...result, content };
  return isSpecType.CallToolResult(mended) ? mended : { content: [asText(result)], isError: result.isError === true };
}

/** What a server's response means for a call that had been dispatched. A read has no effect to be in doubt about. */
export function endingOf(response: Conclusion, method: string, call: Call, resultBytes: number): Ending {
  if ('result' in response) return endedWith(response.result);
  if ('error' in response) return { status: 'failed', error: response.error };
  if ('stopped' in response) return { status: 'cancelled', reason: call.cancelled ?? 'The server cancelled the call.' };
  // Only a tool's result can say that it failed. Any other would pass for an empty one.
  const failed = (cause: string): Ending => {
    const message = `${cause} Id: ${call.id}`;
    return method === 'tools/call'
      ? { status: 'failed', result: errorResult(message) }
      : { status: 'failed', error: { code: RPC_ERRORS.internal, message } };
  };
  if (response.lost === 'oversized') {
    const advice = call.writes ? 'Do not repeat it: it may have taken effect.' : 'Ask for less.';
    return failed(
      `The call ran, but its result is over the limit of ${resultBytes} bytes (resultBytes), or nested too deeply. ${advice}`,
    );
  }
  if (response.lost === 'cancelled') {
    const reason = call.cancelled ?? '';
    return call.writes
      ? { status: 'interrupted', reason: `${reason} The server had the call by then, and did not say how it ended.` }
      : { status: 'cancelled', reason };
  }
  const reason =
    response.lost === 'timeout' ? 'The server did not answer in time.' : 'The server stopped, or its answer was lost.';
  return call.writes ? { status: 'interrupted', reason } : failed(`${reason} Repeat the call.`);
}
