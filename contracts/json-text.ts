/* Reading JSON text without parsing it. */

/** What a source sends may nest this deep. Much more could not be turned into JSON again. */
export const MAX_RESULT_DEPTH = 1000;

/** Whether JSON text nests deeper than `limit`. Runs before parsing, which deep input makes costly. */
export function nestsDeeperThan(text: string, limit: number): boolean {
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at);
    else if (character === '}' || character === ']') depth--;
    else if ((character === '{' || character === '[') && ++depth > limit) return true;
  }
  return false;
}

/** Where the string that opens at `opening` closes. */
export function endOfString(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}

const ID = String.raw`"id"\s*:\s*(\d+|"[^"\\]*")\s*`;
const ID_FIRST = new RegExp(String.raw`^\s*\{\s*(?:"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,\s*)*${ID},`);
const ID_LAST = new RegExp(String.raw`${ID}(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}\s*$`);

/** The id of a JSON-RPC message of which only the two ends were kept. SDKs write it first or last. */
export function idAtEdge(head: string, tail: string): string | number | undefined {
  const id = (ID_FIRST.exec(head) ?? ID_LAST.exec(tail))?.[1];
  return id?.startsWith('"') ? id.slice(1, -1) : id && Number(id);
}
