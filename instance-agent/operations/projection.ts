import type { Projection } from '../../journal/journal.ts';
import { hourOf } from './counts.ts';

/**
 * | Entry | Says |
 * |---|---|
 * | `call.started` | The intent: on disk before a write is dispatched. |
 * | `approval.granted` | A manager lets a call that was `awaiting_approval` run. |
 * | `call.dispatched` | An operation that was waiting begins to run. |
 * | `call.resumed` | The agent takes an operation up again after a restart. |
 * | `call.cancel_requested` | Someone asked it to stop. It is not taken up again. |
 * | `call.resolved` | What a person found of an interrupted operation. |
 * | `call.finished` | The outcome: on disk before the reply. |
 * | `call.repeated` | Another call, whose id is `data.callId`, had the operation's idempotency key. |
 * | `call.refused` | Nothing ran, and nothing ever will under this id. |
 */
export const operationsProjection: Projection = {
  tables: ['operations', 'operation_repeats', 'operations_by_hour'],
  prepare(db) {
    const insert = db.prepare(`
      INSERT INTO operations (id, personId, tool, source, access, status, idempotencyKey, startedAt, startedSeq)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`);
    const count = db.prepare(
      'INSERT INTO operations_by_hour VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET calls = calls + 1',
    );
    const repeat = db.prepare('INSERT INTO operation_repeats VALUES (?, ?)');
    const dispatch = db.prepare(`UPDATE operations SET status = 'running' WHERE id = ?`);
    const enqueue = db.prepare(`UPDATE operations SET status = 'queued' WHERE id = ?`);
    const resume = db.prepare('UPDATE operations SET recoveries = recoveries + 1 WHERE id = ?');
    const end = db.prepare(
      'UPDATE operations SET status = ?, code = ?, reason = ?, endedAt = ?, endedSeq = ? WHERE id = ?',
    );
    const advance = db.prepare('UPDATE operations SET recoveries = 0 WHERE id = ? AND recoveries > 0');
    const explain = db.prepare('UPDATE operations SET status = coalesce(?, status), reason = ? WHERE id = ?');
    const freeKey = db.prepare('UPDATE operations SET idempotencyKey = NULL WHERE id = ?');

    return ({ seq, at, type, actor, operationId: id, data }) => {
      if (type === 'call.started' || type === 'call.refused') {
        insert.run(id, actor?.id, data.tool, data.source, data.access, data.status, data.idempotencyKey, at, seq);
        count.run(hourOf(id ?? ''), actor?.id ?? '');
      }
      if (type === 'call.repeated') repeat.run(data.callId, id);
      if (type === 'approval.granted') enqueue.run(id);
      if (type === 'call.dispatched') dispatch.run(id);
      if (type === 'call.resumed') resume.run(id);
      if (type === 'step.committed') advance.run(id);
      if (type === 'call.cancel_requested' || type === 'call.resolved') explain.run(data.status, data.reason, id);
      if (type === 'call.finished' || type === 'call.refused') {
        end.run(data.status, data.code, data.reason, at, seq, id);
        // Nothing happened under the key, so the caller may use it again.
        if (data.status === 'not_started') freeKey.run(id);
      }
    };
  },
};
