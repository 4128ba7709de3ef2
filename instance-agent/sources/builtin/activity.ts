import { z } from 'zod';
import { done } from '../../../contracts/calls.ts';
import type { Entry } from '../../../contracts/entry.ts';
import { refuse } from '../../../contracts/refusals.ts';
import { structuredResult } from '../../../contracts/results.ts';
import { scopesCover } from '../../../contracts/scopes.ts';
import type { JournalReader } from '../../../journal/reader.ts';
import type { People } from '../../people/people.ts';
import type { Caller } from '../source.ts';
import { type Builtin, builtin } from './builtin.ts';
import type { Cursors } from './cursors.ts';

/** Who did what, and how it ended. Any other field of an entry may hold arguments or values. */
const OPEN_FIELDS = ['tool', 'source', 'access', 'status', 'code', 'personId', 'name', 'role'];

/** A bare date stands for `timeOfDay` in UTC. */
const moment = (timeOfDay: string) =>
  z
    .union([z.iso.datetime({ offset: true }), z.iso.date()])
    .transform((text) => new Date(text.includes('T') ? text : `${text}T${timeOfDay}Z`))
    .optional()
    .describe('An ISO 8601 time, or a date in UTC. Inclusive');

/** The summary of a call's arguments goes only to its caller, under a token that covers the source. */
function shown({ data, ...entry }: Entry, { member, scopes }: Caller): Entry {
  const own =
    entry.actor?.id === member.id && typeof data.source === 'string' && scopesCover(scopes, 'read', data.source);
  const fields = own ? [...OPEN_FIELDS, 'summary'] : OPEN_FIELDS;
  return {
    ...entry,
    data: Object.fromEntries(fields.filter((field) => field in data).map((field) => [field, data[field]])),
  };
}

export function activityList(reader: JournalReader, people: People, cursors: Cursors): Builtin {
  return builtin({
    name: 'activity_list',
    description:
      "Lists the journal, newest first: who did what, and how it ended. Managers see everyone's activity, others their own.",
    input: z.strictObject({
      actor: z.string().optional().describe("A person's name or id"),
      type: z.string().optional().describe('An entry type such as call.finished, or a prefix such as call'),
      tool: z.string().optional(),
      since: moment('00:00'),
      until: moment('23:59:59.999'),
      limit: z.int().min(1).max(200).default(50),
      cursor: z.string().optional().describe('The nextCursor of the page before'),
    }),
    answer({ limit, cursor, actor, ...filter }, { caller }) {
      const { member } = caller;
      const position = cursor === undefined ? 'Infinity' : cursors.open(cursor, member.id, 'activity');
      if (position === undefined) return refuse('invalid_arguments', 'That cursor is not one of yours.');
      const named = actor === undefined ? undefined : (people.idOf(actor) ?? actor);
      if (member.role !== 'manager' && (named ?? member.id) !== member.id)
        return done(structuredResult({ entries: [] }));
      const actorId = member.role === 'manager' ? named : member.id;
      const page = reader.page({ ...filter, actorId }, { beforeSeq: Number(position), limit: limit + 1 });
      const last = page.length > limit ? page[limit - 1] : undefined;
      const entries = page.slice(0, limit).map((entry) => shown(entry, caller));
      return done(
        structuredResult({ entries, nextCursor: last && cursors.seal(String(last.seq), member.id, 'activity') }),
      );
    },
  });
}
