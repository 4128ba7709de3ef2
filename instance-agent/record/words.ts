/* What the full-text index is given, and what it is asked. Both sides must split text the same way. */

/** Scripts written without spaces. Each character is indexed as a word, and a run of them is sought as a phrase. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/gu;

/** What the index's tokenizer keeps. */
const WORD = /[\p{L}\p{N}\p{M}\p{Co}]+/gu;

function wordsIn(text: string): string {
  return text.normalize('NFKC').replaceAll(UNSPACED, ' $& ').match(WORD)?.join(' ') ?? '';
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string' || typeof value === 'number') return [String(value)];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** The key, and the strings and numbers in the value. Member names would match every document of a kind. */
export function indexedText(key: string, value: unknown): string {
  return wordsIn([key, ...textsIn(value)].join(' '));
}

/** An FTS5 query for documents with a word that starts with each of these. Empty if there are no words. */
export function matchExpression(query: string): string {
  const phrases = query.split(/\s+/).map(wordsIn).filter(Boolean);
  return phrases.map((phrase) => `"${phrase}"*`).join(' ');
}
