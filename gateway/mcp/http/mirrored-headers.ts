/* In the 2026 era parts of a request are repeated in headers, for proxies to route by. They must agree with the body. */
import type { IncomingHttpHeaders } from 'node:http';
import type { JSONRPCRequest } from '@modelcontextprotocol/server';
import { isJsonObject } from '../../../contracts/json.ts';
import { decodeHeaderValue, mirroredName, mirroredParams } from '../../../contracts/mirrored.ts';
import { Rejection } from '../inbound.ts';

const HEADER_MISMATCH = -32_020;

function mismatch(header: string, problem: string): Rejection {
  return new Rejection(400, HEADER_MISMATCH, `The ${header} header ${problem}. Send it as the body has it.`);
}

function compare(headers: IncomingHttpHeaders, name: string, value: unknown): Rejection | undefined {
  const sent = headers[name.toLowerCase()];
  if (typeof sent !== 'string') return mismatch(name, 'is missing');
  const text = decodeHeaderValue(sent);
  const agrees =
    typeof value === 'number'
      ? /^-?\d+(\.\d+)?$/.test(text ?? '') && Number(text) === value
      : (typeof value === 'string' || typeof value === 'boolean') && text === String(value);
  return agrees ? undefined : mismatch(name, 'disagrees with the body');
}

/** The SDK's classifier has compared revision and method where they are present. `inputSchema` is the called tool's. */
export function checkMirroredHeaders(
  headers: IncomingHttpHeaders,
  { method, params = {} }: JSONRPCRequest,
  inputSchema: unknown,
): Rejection | undefined {
  if (headers['mcp-protocol-version'] === undefined) return mismatch('MCP-Protocol-Version', 'is missing');
  if (headers['mcp-method'] === undefined) return mismatch('Mcp-Method', 'is missing');
  const name = mirroredName(method, params);
  let rejection = name === undefined ? undefined : compare(headers, 'Mcp-Name', name);
  if (!isJsonObject(inputSchema)) return rejection;
  for (const [header, value] of mirroredParams(inputSchema, params.arguments)) {
    rejection ??= compare(headers, header, value);
  }
  return rejection;
}
