import type { z } from 'zod';
import { done } from '../../../contracts/calls.ts';
import { ActivityQuery } from '../../../contracts/console.ts';
import type { Entry } from '../../../contracts/entry.ts';
import { isRefusal, refuse } from '../../../contracts/refusals.ts';
import { structuredResult } from '../../../contracts/results.ts';
import { scopesCover } from '../../../contracts/scopes.ts';
import type { EntryFilter, JournalReader } from '../../../journal/reader.ts';
import type { People } from '../../people/people.ts';
import type { Caller } from '../source.ts';
import { type Builtin, builtin } from './builtin.ts';
import type { Cursors } from './cursors.ts';

/** Who did what, and how it ended. Any other field of an entry may hold arguments or values. */
const OPEN_FIELDS = ['tool', 'source', 'access', 'status', 'code', 'personId', 'name', 'role'];

/** The summary of a call's arguments goes only to its caller, under a token that covers the source. */
function shown({ data, ...entry }: Entry, { member, scopes }: Caller): Entry {
  // Who looked in and why is there for managers to read, and holds nothing of anyone's work.
  if (entry.type.startsWith('admin.')) return { ...entry, data };
  const own =
    entry.actor?.id === member.id && typeof data.source === 'string' && scopesCover(scopes, 'read', data.source);
  const fields = own ? [...OPEN_FIELDS, 'summary'] : OPEN_FIELDS;
  return {
    ...entry,
    data: Object.fromEntries(fields.filter((field) => field in data).map((field) => [field, data[field]])),
  };
}

export interface ActivitySources {
  reader: JournalReader;
  people: People;
  cursors: Cursors;
}

/** Newest first. A manager sees everyone's entries, others their own. */
export function activityPage(
  { reader, people, cursors }: ActivitySources,
  caller: Caller,
  { limit, cursor, actor, ...filter }: Omit<z.infer<typeof ActivityQuery>, 'type'> & Pick<EntryFilter, 'type'>,
) {
  const { member } = caller;
  const position = cursor === undefined ? 'Infinity' : cursors.open(cursor, member.id, 'activity');
  if (position === undefined) return refuse('invalid_arguments', 'That cursor is not one of yours.');
  const named = actor === undefined ? undefined : (people.idOf(actor) ?? actor);
  if (member.role !== 'manager' && (named ?? member.id) !== member.id) return { entries: [] };
  const actorId = member.role === 'manager' ? named : member.id;
  const page = reader.page({ ...filter, actorId }, { beforeSeq: Number(position), limit: limit + 1 });
  const last = page.length > limit ? page[limit - 1] : undefined;
  const entries = page.slice(0, limit).map((entry) => shown(entry, caller));
  return { entries, nextCursor: last && cursors.seal(String(last.seq), member.id, 'activity') };
}

export function activityList(sources: ActivitySources): Builtin {
  return builtin({
    name: 'activity_list',
    description:
      "Lists the journal, newest first: who did what, and how it ended. Managers see everyone's activity, others their own.",
    input: ActivityQuery,
    answer(query, { caller }) {
      const page = activityPage(sources, caller, query);
      return isRefusal(page) ? page : done(structuredResult(page));
    },
  });
}
