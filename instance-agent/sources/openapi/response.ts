import { STATUS_CODES } from 'node:http';
import { MIMEType } from 'node:util';
import { parseExact } from '../../../contracts/exact-json.ts';
import type { JsonObject } from '../../../contracts/json.ts';
import { MAX_RESULT_DEPTH, nestsDeeperThan } from '../../../contracts/json-text.ts';
import { structuredResult } from '../../../contracts/results.ts';
import { encodingOf } from './bodies.ts';

/** What a caller needs for its next request: versions, paging and limits. */
const USEFUL_HEADERS =
  /^(etag|link|location|last-modified|content-(type|range|disposition)|retry-after|(x-)?rate-?limit.*)$|^(x-)?(total|page|per-?page|next|prev|has-?more|pagination|paging|count|offset|limit)\b|cursor|continuation/;

export interface ApiResponse {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  bytes: Buffer;
}

function textOf(bytes: Buffer, contentType: string): string | undefined {
  try {
    return new TextDecoder(new MIMEType(contentType).params.get('charset') ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

function valueOf(text: string, contentType: string): unknown {
  try {
    return encodingOf(contentType) === 'json' && !nestsDeeperThan(text, MAX_RESULT_DEPTH) ? parseExact(text) : text;
  } catch {
    return text;
  }
}

/** `{status, headers, body}`. A body that is not text follows as a block of its own. */
export function resultOf(
  { status, headers: all, bytes }: ApiResponse,
  declared: readonly string[],
  mask: (text: string) => string,
): JsonObject {
  const kept = Object.entries(all).filter(
    ([name]) => USEFUL_HEADERS.test(name) || (declared.includes(name) && name !== 'set-cookie'),
  );
  const headers = Object.fromEntries(kept.map(([name, value]) => [name, mask([value].flat().join(', '))]));
  const contentType = headers['content-type'] || 'text/plain';
  const mimeType = contentType.replace(/;.*/s, '');
  const media = /^(image|audio)\/(?!svg)/.exec(mimeType)?.[1];
  const text = media || bytes.includes(0) ? undefined : textOf(bytes, contentType);

  const advice = status >= 400 ? [`The API answered ${status} ${STATUS_CODES[status] ?? ''}.`] : [];
  const result = structuredResult(
    { status, headers, body: text ? valueOf(mask(text), contentType) : undefined },
    ...advice,
  );
  if (status >= 400) result.isError = true;
  if (text !== undefined || bytes.length === 0) return result;
  const data = bytes.toString('base64');
  const block = media
    ? { type: media, mimeType, data }
    : { type: 'resource', resource: { uri: 'postern:response', mimeType, blob: data } };
  return { ...result, content: [result.content, block].flat() };
}
