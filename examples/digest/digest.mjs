// Keeps a one-line digest of each file in ./notes. Try it with: postern dev --config examples/digest/postern.json
import { readdir, readFile } from 'node:fs/promises';

const NOTES = new URL('notes/', import.meta.url);

/** @type {import('postern').Module} */
export default ({ z, query, mutation, operation, usage }) => {
  /**
   * Where a call to a paid model would go. It has no `ctx`, and its receipt still reaches the right person.
   * @param {string} text
   */
  async function summarise(text) {
    const [summary = ''] = text.trim().split(/(?<=\.)\s/);
    await usage({
      provider: 'example',
      model: 'first-sentence',
      inputTokens: text.length,
      outputTokens: summary.length,
    });
    return summary;
  }

  return {
    refresh: operation({
      description: 'Summarises every note into the "digests" domain.',
      output: z.object({ notes: z.int() }),
      domain: 'digests',
      async run(_, ctx) {
        const names = await ctx.step('list notes', () => readdir(NOTES), { repeatable: true });
        for (const [done, key] of names.entries()) {
          const read = () =>
            readFile(new URL(encodeURIComponent(key), NOTES), { encoding: 'utf8', signal: ctx.signal });
          const text = await ctx.step(`read ${key}`, read, { repeatable: true });
          // Not repeatable: a crash must not make anyone pay twice.
          const summary = await ctx.step(`summarise ${key}`, () => summarise(text));
          const expectedRevision = ctx.record.get('digests', key)?.revision;
          await ctx.apply({ type: 'put', domain: 'digests', key, value: { summary }, expectedRevision });
          ctx.progress(done + 1, names.length);
        }
        return { notes: names.length };
      },
    }),

    find: query({
      description: 'Finds digests by their words.',
      input: z.object({ words: z.string() }),
      run: ({ words }, ctx) => ({ digests: ctx.record.search('digests', words).items }),
    }),

    approve: mutation({
      description: 'Marks the revision of a digest that you read as approved by you.',
      input: z.object({ key: z.string(), revision: z.int() }),
      role: 'manager',
      run({ key, revision }, ctx) {
        const patch = { approvedBy: ctx.actor.name };
        ctx.apply({ type: 'patch', domain: 'digests', key, patch, expectedRevision: revision });
        return `Approved ${key}.`;
      },
    }),
  };
};
