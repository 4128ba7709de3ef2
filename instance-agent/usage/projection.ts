import type { Projection } from '../../journal/journal.ts';

/** `usage.recorded` holds a receipt, with the module, tool and step that spent it. */
export const usageProjection: Projection = {
  tables: ['usage'],
  prepare(db) {
    const insert = db.prepare(`
      INSERT INTO usage (seq, at, personId, operationId, step, domain, provider, model, inputTokens, outputTokens, cost, currency)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`);

    return ({ seq, at, type, actor, operationId, data }) => {
      if (type !== 'usage.recorded') return;
      const { step, domain, provider, model, inputTokens = 0, outputTokens = 0, cost = 0, currency } = data;
      const cause = [actor?.id, operationId, step, domain];
      insert.run(seq, at, ...cause, provider, model, inputTokens, outputTokens, cost, currency);
    };
  },
};
