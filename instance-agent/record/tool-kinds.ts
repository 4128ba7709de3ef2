import type { z } from 'zod';
import { type Ending, endedWith, notStarted } from '../../contracts/operations.ts';
import type { RecordAction } from '../../contracts/record.ts';
import { isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import { structuredResult } from '../../contracts/results.ts';
import { inputSchemaOf, parseArguments } from '../sources/builtin/builtin.ts';
import type { Call, Tool } from '../sources/source.ts';
import type { RecordStore } from './store.ts';

interface ToolSpec<Input extends z.ZodType> {
  name: string;
  description: string;
  input: Input;
}

/** The change and the call's outcome are one transaction, so a call that a crash left open has changed nothing. */
export function mutation<Input extends z.ZodType>(
  record: RecordStore,
  { input, ...described }: ToolSpec<Input>,
  actionOf: (input: z.infer<Input>, call: Call) => RecordAction | Refusal,
  hints = {},
): Tool {
  const annotations = { readOnlyHint: false, openWorldHint: false, ...hints };
  return {
    definition: { ...described, inputSchema: inputSchemaOf(input), annotations },
    access: 'write',
    resumable: true,
    run: async (call) => {
      if (!call.writes) return endingOf(refuse('tool_denied', `${described.name} is configured as read-only.`));
      const parsed = parseArguments(input, call.args);
      const action = isRefusal(parsed) ? parsed : actionOf(parsed.input, call);
      if (isRefusal(action)) return endingOf(action);
      return call.conclude((tx) => endingOf(record.apply(tx, call.author, action)));
    },
  };
}

export function query<Input extends z.ZodType>(
  { input, ...described }: ToolSpec<Input>,
  answer: (input: z.infer<Input>, call: Call) => object | Refusal,
): Tool {
  const annotations = { readOnlyHint: true, openWorldHint: false };
  return {
    definition: { ...described, inputSchema: inputSchemaOf(input), annotations },
    access: 'read',
    run: async (call) => {
      const parsed = parseArguments(input, call.args);
      return endingOf(isRefusal(parsed) ? parsed : answer(parsed.input, call));
    },
  };
}

function endingOf(answer: object | Refusal): Ending {
  return isRefusal(answer) ? notStarted(answer) : endedWith(structuredResult(answer));
}
