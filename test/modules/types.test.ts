import { expectTypeOf, test } from 'vitest';
import type { Applied, Kit } from '../../ops/index.ts';

// The compiler checks these, in `npm run typecheck`.
test('a tool is typed from its schemas', () => {
  expectTypeOf(({ z, query, operation }: Kit) => ({
    typed: operation({
      description: 'Typed.',
      input: z.object({ count: z.int().default(1) }),
      output: z.object({ at: z.string() }),
      run(input, ctx) {
        expectTypeOf(input).toEqualTypeOf<{ count: number }>();
        expectTypeOf(ctx.apply).returns.resolves.toEqualTypeOf<Applied>();
        return ctx.step('now', () => ({ at: new Date() }));
      },
    }),
    read: query({
      description: 'Read.',
      output: z.object({ count: z.int() }),
      run(_, ctx) {
        expectTypeOf(ctx).not.toHaveProperty('apply');
        return { count: 1 };
      },
    }),
    // @ts-expect-error The result does not match `output`.
    wrong: query({ description: 'Wrong.', output: z.object({ count: z.int() }), run: () => ({ count: 'one' }) }),
  })).toBeFunction();
});
