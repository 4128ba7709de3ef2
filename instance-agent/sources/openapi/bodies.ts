/** The whole of a body, or nothing if it is over the limit. The rest is then never read. */
export async function readUpTo(body: AsyncIterable<Uint8Array>, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export type Encoding = 'json' | 'form' | 'multipart' | 'text' | 'binary';

/** How a body of this media type is written. */
export function encodingOf(mediaType: string): Encoding {
  const type = mediaType.replace(/;.*/s, '').trim().toLowerCase();
  if (/[/+]json$/.test(type)) return 'json';
  if (type === 'application/x-www-form-urlencoded') return 'form';
  if (type === 'multipart/form-data') return 'multipart';
  return /^text\/|[/+](xml|yaml|x-yaml|x-ndjson|jsonl|graphql|javascript|sql)$/.test(type) ? 'text' : 'binary';
}
