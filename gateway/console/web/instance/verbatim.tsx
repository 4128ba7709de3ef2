/** Runs of what takes no room, passes for a space, or changes the direction of text. A split keeps them. */
const HIDDEN = /((?:(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;

/** By UTF-16 unit, so that JSON stays JSON of the same value. */
function escaped(text: string): string {
  return text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function hidesCharacters(text: string): boolean {
  return HIDDEN.test(text);
}

/** Text in which every character can be seen. */
export function Verbatim({ text }: { text: string }) {
  return <>{text.split(HIDDEN).map((part, place) => (place % 2 ? <mark>{escaped(part)}</mark> : part))}</>;
}

/** A call's arguments in short, on one line. */
export function Summary({ text }: { text: string | undefined }) {
  if (!text) return null;
  return (
    <small class="one-line" dir="ltr" title={text}>
      <Verbatim text={text} />
    </small>
  );
}
