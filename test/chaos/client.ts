import type { Dispatcher } from 'undici';
import { describeError } from '../../contracts/failure.ts';
import { IDEMPOTENCY_META } from '../../contracts/results.ts';
import { type ERAS, type Message, outcomeOf, textOf } from '../harness/rpc.ts';
import type { Answer } from './history.ts';

const ENVELOPE = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientInfo': { name: 'chaos', version: '1.0.0' },
  'io.modelcontextprotocol/clientCapabilities': {},
};

/** One person at one instance. */
export interface Seat {
  instance: string;
  person: string;
  mayWrite: boolean;
  token: string;
  era: (typeof ERAS)[number];
}

/** Sends one request, once, with as little work as will do: the driver shares its cores with the fleet. Never rejects. */
export async function call(pool: Dispatcher, seat: Seat, name: string, args: object, key?: string): Promise<Answer> {
  const _meta = { ...(seat.era === '2026-07-28' && ENVELOPE), [IDEMPOTENCY_META]: key };
  try {
    const { statusCode, body } = await pool.request({
      method: 'POST',
      path: `/mcp/${seat.instance}`,
      headers: {
        authorization: `Bearer ${seat.token}`,
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        'mcp-protocol-version': seat.era,
        'mcp-method': 'tools/call',
        'mcp-name': name,
      },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args, _meta } }),
    });
    const json = /^(?:data: )?(\{.*)$/m.exec(await body.text())?.[1];
    return answerIn(JSON.parse(json ?? '{}') as Message, statusCode);
  } catch (error) {
    return { status: 'unknown', code: describeError(error) };
  }
}

function answerIn({ result, error }: Message, httpStatus: number): Answer {
  if (!result) {
    const code = httpStatus === 200 ? undefined : error?.data?.code;
    return code ? { status: 'refused', code } : { status: 'unknown', code: `HTTP ${httpStatus}` };
  }
  const outcome = outcomeOf(result);
  if (outcome) return outcome as Answer;
  if (result.isError) return { status: 'failed', code: textOf(result) };
  const value = JSON.parse(textOf(result) ?? '{}') as Record<string, unknown>;
  const isHandle = value.status === 'running' && !('startedAt' in value);
  return isHandle ? { status: 'running', operationId: String(value.operationId) } : { status: 'done', value };
}
