import { Gap } from '../../contracts/witness.ts';
import type { Journal } from '../../journal/journal.ts';
import type { JournalReader } from '../../journal/reader.ts';

const TYPE = 'witness.reset';

/** The resets that the journal itself tells of, which can be shown without the gateway. */
export function journalledGaps(reader: JournalReader): Gap[] {
  return [...reader.entries({ type: TYPE })].flatMap(({ data }) => Gap.safeParse(data).data ?? []);
}

/** Those of `gaps` that are not among `known`. */
export function gapsBesides(known: readonly Gap[], gaps: readonly Gap[]): Gap[] {
  return gaps.filter((gap) => !known.some(({ serial, at }) => serial === gap.serial && at === gap.at));
}

/** Journals the gaps that the journal does not have yet, and returns them. */
export async function journalGaps(journal: Journal, gaps: readonly Gap[]): Promise<Gap[]> {
  const fresh = gapsBesides(journalledGaps(journal.reader), gaps);
  if (fresh.length === 0) return fresh;
  await journal.commit((tx) =>
    fresh.map((data) => tx.append({ type: TYPE, actor: null, via: { kind: 'agent' }, data })),
  );
  return fresh;
}
