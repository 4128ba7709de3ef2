/* Control actions as tools. They are added in front of an instance's port, so no agent ever sees or answers one. */
import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { z } from 'zod';
import { calledName, done, type Outcome } from '../../contracts/calls.ts';
import { type Action, checkAction, type Standing } from '../../contracts/control/action.ts';
import { ACTION_LIST, type ActionName, isActionName } from '../../contracts/control/actions.ts';
import { inputSchema } from '../../contracts/control/input.ts';
import type { Definition, View } from '../../contracts/manifest.ts';
import { doubt, isRefusal, refuse } from '../../contracts/refusals.ts';
import { structuredResult } from '../../contracts/results.ts';
import type { InstancePort } from './port.ts';

/** One caller's way to the control actions: in process for a remote client, over the gateway's API for stdio. */
export interface ActionPort {
  /** Undefined for a caller who can run none. */
  standing(): Standing | undefined;
  /** Resolves with the result or a `Refusal`. If it rejects, the action may have run. */
  run(name: ActionName, input: unknown): Promise<object>;
}

const TOOLS = ACTION_LIST.filter(([, { tool }]) => tool !== false).map(([name, action]) => ({
  name,
  action,
  definition: definitionOf(name, action),
}));

function definitionOf(name: string, action: Action): Definition {
  const { $schema: _, ...schema } = z.toJSONSchema(inputSchema(action), { io: 'input' });
  return { name, description: action.description, inputSchema: schema, annotations: { readOnlyHint: !action.changes } };
}

/** A view is asked for on most calls, and listeners know an unchanged one by its identity. */
const merged = new WeakMap<View, Map<string, View>>();

function withTools(view: View, standing: Standing | undefined): View {
  const key = standing
    ? `${standing.role} ${standing.confined} ${standing.scopes.includes('manage')} ${standing.scopes.includes('diagnose')}`
    : '';
  const variants = merged.get(view) ?? new Map<string, View>();
  const known = variants.get(key);
  if (known) return known;
  const tools = new Map([...view.tools].filter(([name]) => !isActionName(name)));
  for (const { name, action, definition } of TOOLS) {
    if (standing && !checkAction(name, action, standing)) tools.set(name, definition);
  }
  const variant = { ...view, tools };
  merged.set(view, variants.set(key, variant));
  return variant;
}

export function withActions(instance: InstancePort, actions: ActionPort, log: Logger): InstancePort {
  async function run(name: string, input: unknown, id: string): Promise<Outcome> {
    const tool = TOOLS.find((each) => each.name === name);
    if (!tool) return refuse('unknown_tool', `There is no tool named "${name}".`);
    try {
      const result = await actions.run(tool.name, input);
      return isRefusal(result) ? result : done(structuredResult(result));
    } catch (error) {
      log.error({ err: error, callId: id, action: name }, 'A control action failed');
      const cause = `The gateway did not finish ${name}.`;
      return tool.action.changes ? doubt('interrupted', cause) : refuse('gateway_unavailable', cause);
    }
  }

  return {
    view: async (freshness) => withTools(await instance.view(freshness), actions.standing()),
    call(request, onEvent) {
      const { method, params } = request;
      const name = calledName(request);
      // An action runs to its end, so a withdrawal or hand-off of one has nowhere to go.
      const aboutAction = typeof params.callId === 'string' && params.callId.startsWith('act_');
      if (!aboutAction && !(method === 'tools/call' && isActionName(name))) return instance.call(request, onEvent);
      // No operation id: op_status would ask the agent, which would say that the call never started.
      const id = `act_${randomUUID()}`;
      return { id, outcome: aboutAction ? Promise.resolve(done()) : run(name, params.arguments, id), abandon() {} };
    },
  };
}
