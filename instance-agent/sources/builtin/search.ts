/* The way to the tools of a source that has too many to list. */
import { z } from 'zod';
import { checkAccess } from '../../../contracts/access.ts';
import { type AgentRequest, done } from '../../../contracts/calls.ts';
import { isRefusal, refuse } from '../../../contracts/refusals.ts';
import { structuredResult } from '../../../contracts/results.ts';
import type { Catalogue, Catalogued } from '../../catalogue/catalogue.ts';
import { firstLine } from '../../catalogue/tool-index.ts';
import type { Caller } from '../source.ts';
import { type Builtin, builtin, parseArguments } from './builtin.ts';

const Wrapped = z.strictObject({
  name: z.string().describe('From tool_search'),
  arguments: z.record(z.string(), z.unknown()).default({}).describe('As the inputSchema from tool_describe has them'),
});

const wayTo = ({ rule }: Catalogued): string => `tool_${rule.access}`;

function mayCall({ member, scopes }: Caller, tool: Catalogued | undefined): tool is Catalogued {
  return tool !== undefined && !tool.denied && !checkAccess(member, scopes, tool.rule, tool.name);
}

/**
 * Makes a `tool_read` or `tool_write` request the call that it wraps, before the pipeline looks at it, so that it meets
 * the same checks and is journalled under the real name. `onlyReads` can only restrict, so nothing is gained by forging it.
 */
export function unwrap(request: AgentRequest): void {
  const { name } = request.params;
  if (name !== 'tool_read' && name !== 'tool_write') return;
  const parsed = parseArguments(Wrapped, request.params.arguments);
  if (!isRefusal(parsed)) request.params = { ...request.params, ...parsed.input, onlyReads: name === 'tool_read' };
}

export function searchTools(catalogue: () => Catalogue): Builtin[] {
  const wrapper = (name: string, description: string, readOnly: boolean): Builtin =>
    builtin({
      name,
      description,
      input: Wrapped,
      readOnly,
      answer: () => refuse('invalid_arguments', `${name} calls the tools that tool_search finds.`),
    });

  return [
    builtin({
      name: 'tool_search',
      description:
        'Finds tools of the large sources, which are not listed one by one. Then use tool_describe, and tool_read or tool_write.',
      input: z.object({
        query: z.string().max(500).describe('What you want to do, in a few words'),
        source: z.string().optional(),
        limit: z.int().min(1).max(50).default(10),
      }),
      answer({ query, source, limit }, { caller }) {
        const found = catalogue()
          .search(query, caller.member.id)
          .filter((tool) => mayCall(caller, tool) && (source ?? tool.rule.source) === tool.rule.source);
        const tools = found
          .slice(0, limit)
          .map((tool) => ({ name: tool.name, description: firstLine(tool.definition), callWith: wayTo(tool) }));
        return done(structuredResult({ tools, matches: found.length }));
      },
    }),
    builtin({
      name: 'tool_describe',
      description: 'Gives the whole description and the inputSchema of a tool that tool_search found.',
      input: z.object({ name: z.string() }),
      answer({ name }, { caller }) {
        const tool = catalogue().find(name, caller.member.id);
        if (!mayCall(caller, tool))
          return refuse('unknown_tool', `You have no tool named "${name}". tool_search finds those you have.`);
        return done(structuredResult({ ...tool.definition, callWith: wayTo(tool) }));
      },
    }),
    wrapper('tool_read', 'Calls a tool that tool_search found, provided that it only reads.', true),
    wrapper('tool_write', 'Calls a tool that tool_search found and that may change something.', false),
  ];
}
