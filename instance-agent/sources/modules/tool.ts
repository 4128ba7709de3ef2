import { z } from 'zod';
import { findWide } from '../../../contracts/exact-json.ts';
import { Failure } from '../../../contracts/failure.ts';
import { type Ending, notStarted } from '../../../contracts/operations.ts';
import { isRefusal, type Refusal, refuse } from '../../../contracts/refusals.ts';
import { parseArguments } from '../builtin/builtin.ts';
import type { Call, Tool } from '../source.ts';
import type { Host } from './host.ts';
import { Invocation } from './invocation.ts';
import type { Declared } from './load.ts';
import { runMutation } from './mutation.ts';
import { runOperation } from './operation.ts';

const RUNNERS: Record<Declared['kind'], (invocation: Invocation, input: unknown) => Promise<Ending>> = {
  query: async (invocation, input) => invocation.ending(await invocation.run(input)),
  mutation: runMutation,
  operation: runOperation,
};

/** What a module declared, as a tool of its source. */
export function toolOf(name: string, declared: Declared, host: Host): Tool {
  const { kind, description, input, output, role } = declared;

  async function run(call: Call): Promise<Ending> {
    const invocation = new Invocation(call, `${host.module}_${name}`, declared, host);
    // A schema's refinements are the module's code too. It gets a copy, since repeats are compared with the original.
    const args = structuredClone(call.args);
    const parsed = await invocation.attempt(() => refuseWideIntegers(args) ?? parseArguments(input, args));
    const known = host.stepLog.describe(call.id);
    if (known !== undefined && (kind !== 'operation' || 'error' in parsed || isRefusal(parsed.value))) {
      return { status: 'interrupted', reason: `The tool changed while the operation was stopped. ${known}` };
    }
    if ('error' in parsed) return invocation.ending(parsed);
    return isRefusal(parsed.value) ? notStarted(parsed.value) : RUNNERS[kind](invocation, parsed.value.input);
  }

  return {
    definition: {
      name,
      description,
      inputSchema: objectSchema(input, 'input', name),
      outputSchema: output && objectSchema(output, 'output', name),
      annotations: { readOnlyHint: kind === 'query' },
    },
    access: kind === 'query' ? 'read' : 'write',
    role,
    // A query has no effects, and a mutation that did not end has committed nothing.
    resumable: true,
    progressMade: (operationId) => host.stepLog.describe(operationId),
    run,
  };
}

/** A module's numbers are doubles, and a rounded id names the wrong thing. */
function refuseWideIntegers(args: unknown): Refusal | undefined {
  const wide = findWide(args);
  if (!wide) return undefined;
  const cause = `${wide.path.join('.')}: This tool would round ${wide.digits}. Send it as a string, if the tool takes one.`;
  return refuse('invalid_arguments', cause);
}

/** One tool with any other schema makes a client reject the whole list. */
function objectSchema(schema: z.ZodType, io: 'input' | 'output', tool: string): object {
  const { $schema: _, ...json } = z.toJSONSchema(schema, { io, unrepresentable: 'any' });
  if (json.type !== 'object') throw new Failure(`The ${io} of "${tool}" must be an object schema: use z.object().`);
  return json;
}
