import type { Member } from '../../contracts/access.ts';
import type { Projection } from '../../journal/journal.ts';

/** The data of `person.added` and `person.changed`: the whole member as they now are. */
export type PersonData = Omit<Member, 'id'> & { personId: string };

export const peopleProjection: Projection = {
  tables: ['people', 'invitations'],
  prepare(db) {
    const put = db.prepare(`
      INSERT INTO people VALUES (:personId, :accountId, :name, :role, :sources, :expiresAt, :seq, 0)
      ON CONFLICT (id) DO UPDATE SET accountId = :accountId, name = :name, role = :role, sources = :sources,
        expiresAt = :expiresAt, addedSeq = iif(removed, :seq, addedSeq), removed = 0`);
    const remove = db.prepare('UPDATE people SET removed = 1 WHERE id = ?');
    const invite = db.prepare('INSERT INTO invitations VALUES (?, ?, ?)');
    const endInvitation = db.prepare('DELETE FROM invitations WHERE id = ?');
    return ({ seq, type, data }) => {
      if (type === 'person.invited') invite.run(data.id, seq, JSON.stringify(data));
      if (type === 'person.invitation_ended') endInvitation.run(data.id);
      if (type === 'person.removed') remove.run(data.personId);
      if (type === 'person.added' || type === 'person.changed') {
        put.run({ ...data, seq, sources: data.sources && JSON.stringify(data.sources) });
      }
    };
  },
};
