import type { Readable } from 'node:stream';

const NEWLINE = 0x0a;

/** How much of each end of an overlong line is kept, for the reader to tell what it was. */
const EDGE_BYTES = 512;

export interface LineReader {
  maxBytes: number;
  onLine: (line: string) => void;
  /** Gets the two ends of a line that was longer than `maxBytes`. The rest was never held. */
  onOverlong: (head: string, tail: string) => void;
}

/** Reads newline-delimited UTF-8. Unlike `readline` it bounds a line, and lives on after one that is too long. */
export function readLines(stream: Readable, { maxBytes, onLine, onOverlong }: LineReader): void {
  let pieces: Buffer[] = [];
  let bytes = 0;
  let head: string | undefined;

  const gather = (piece: Buffer): void => {
    pieces.push(piece);
    bytes += piece.length;
    if (bytes <= maxBytes) return;
    head ??= Buffer.concat(pieces, Math.min(bytes, EDGE_BYTES)).toString();
    pieces = [Buffer.concat(pieces.slice(-2)).subarray(-EDGE_BYTES)];
  };

  stream.on('data', (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; start = end + 1, end = chunk.indexOf(NEWLINE, start)) {
      if (bytes === 0 && end - start <= maxBytes) {
        onLine(chunk.toString('utf8', start, end));
        continue;
      }
      gather(chunk.subarray(start, end));
      const [text, overlong] = [Buffer.concat(pieces).toString(), head];
      [pieces, bytes, head] = [[], 0, undefined];
      if (overlong === undefined) onLine(text);
      else onOverlong(overlong, text);
    }
    if (start < chunk.length) gather(chunk.subarray(start));
  });
}
