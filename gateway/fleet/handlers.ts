import type { FLEET_ACTIONS } from '../../contracts/control/fleet.ts';
import type { Handlers } from '../control/handler.ts';
import { diagnose } from './diagnose.ts';
import { describeInstance } from './presence.ts';

export const FLEET_HANDLERS: Handlers<typeof FLEET_ACTIONS> = {
  async fleet_list({ limit = 100, cursor = '' }, { store, limits }) {
    const rows = await store.fleet.page({ after: cursor, limit: limit + 1 });
    const instances = rows
      .slice(0, limit)
      .map((row) => ({ ...describeInstance(row, limits), ownerRole: row.ownerRole }));
    await store.audit.record({ action: 'fleet.listed', subject: 'fleet', detail: { instances: instances.length } });
    return { instances, nextCursor: rows.length > limit ? instances.at(-1)?.name : undefined };
  },

  fleet_diagnose({ instance, reason }, context) {
    const { principal, via } = context;
    const { id: directorId, generation } = principal.director;
    return diagnose(context, { directorId, generation, tokenId: principal.grant.id, via }, instance, reason);
  },
};
