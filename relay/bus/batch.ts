/**
 * A batch is what one replica sends another in one turn: a run of fields, each written as `<length>:<text>`, with the
 * length in UTF-16 units so that nothing needs escaping. The fields are the sender, the sender's count of batches, and
 * then a topic and a text for each message.
 */
export interface Batch {
  from: string;
  sequence: number;
  messages: { topic: string; text: string }[];
}

const field = (text: string) => `${text.length}:${text}`;

export const encodeHeader = (from: string, sequence: number): string => field(from) + field(String(sequence));
export const encodeMessage = (topic: string, text: string): string => field(topic) + field(text);

/** Undefined if `encoded` is not a whole batch. */
export function decodeBatch(encoded: string): Batch | undefined {
  let offset = 0;

  function nextField(): string | undefined {
    const start = encoded.indexOf(':', offset) + 1;
    const length = Number(encoded.slice(offset, start - 1));
    if (start === 0 || !Number.isInteger(length) || length < 0 || start + length > encoded.length) return undefined;
    offset = start + length;
    return encoded.slice(start, offset);
  }

  const from = nextField();
  const sequence = Number(nextField());
  if (from === undefined || !Number.isInteger(sequence)) return undefined;
  const messages: Batch['messages'] = [];
  while (offset < encoded.length) {
    const topic = nextField();
    const text = nextField();
    if (topic === undefined || text === undefined) return undefined;
    messages.push({ topic, text });
  }
  return { from, sequence, messages };
}
