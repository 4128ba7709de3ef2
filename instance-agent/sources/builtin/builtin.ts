import { z } from 'zod';
import type { Outcome } from '../../../contracts/calls.ts';
import type { Definition } from '../../../contracts/manifest.ts';
import { isRefusal, type Refusal, refuse } from '../../../contracts/refusals.ts';
import type { OpenCall } from '../../pipeline/open-call.ts';

/** A tool that every member has, about themselves and their calls. It is answered on the spot, not as an operation. */
export interface Builtin {
  definition: Definition;
  /** Served however busy the instance is. */
  exempt: boolean;
  answer(call: OpenCall): Outcome | Promise<Outcome>;
}

export function inputSchemaOf(input: z.ZodType): object {
  const { $schema: _, ...schema } = z.toJSONSchema(input, { io: 'input', unrepresentable: 'any' });
  return schema;
}

/** The parsed arguments, or a refusal that says what is wrong with each, in words that a model can act on. */
export function parseArguments<Input extends z.ZodType>(
  input: Input,
  args: unknown,
): { input: z.infer<Input> } | Refusal {
  const parsed = input.safeParse(args ?? {});
  if (parsed.success) return { input: parsed.data };
  const problems = parsed.error.issues
    .slice(0, 5)
    .map(({ path, message }) => [path.join('.'), message].filter(Boolean).join(': '));
  return refuse('invalid_arguments', `${problems.join('; ')}.`);
}

export interface BuiltinSpec<Input extends z.ZodType> {
  name: string;
  description: string;
  input: Input;
  readOnly?: boolean;
  exempt?: boolean;
  answer: (input: z.infer<Input>, call: OpenCall) => Outcome | Promise<Outcome>;
}

export function builtin<Input extends z.ZodType>(spec: BuiltinSpec<Input>): Builtin {
  const { name, description, input, readOnly = true, exempt = false, answer } = spec;
  return {
    definition: { name, description, inputSchema: inputSchemaOf(input), annotations: { readOnlyHint: readOnly } },
    exempt,
    answer(call) {
      const parsed = parseArguments(input, call.params.arguments);
      return isRefusal(parsed) ? parsed : answer(parsed.input, call);
    },
  };
}
