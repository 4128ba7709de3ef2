/* An exchange takes every right that copying by hand would, so the owner's roles and tool policy bind it too. */
import { checkAccess, type Rule } from '../../contracts/access.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Catalogue } from '../catalogue/catalogue.ts';
import { Policies } from '../catalogue/policy.ts';
import type { AgentConfig } from '../config/schema.ts';
import type { Caller } from '../sources/source.ts';

export const RULES = {
  // An offer shows documents to someone outside People, which is otherwise for managers alone to allow.
  exchange_offer: { source: 'records', access: 'read', role: 'manager' },
  exchange_import: { source: 'records', access: 'write', role: 'editor' },
} as const satisfies Record<string, Rule>;

export interface Rulebook {
  catalogue: Catalogue;
  config: () => AgentConfig;
}

/** `tools` are the record's tools that `action` stands in for. A manager cannot be shown a snapshot, so `ask` refuses. */
export function checkRights(
  { catalogue, config }: Rulebook,
  { member, scopes }: Caller,
  action: keyof typeof RULES,
  tools: readonly string[],
): Refusal | undefined {
  const { policy = 'allow', role = 'viewer' } = new Policies(config().tools).of(action);
  const rule = RULES[action];
  const own = checkAccess(member, scopes, rule, action) ?? checkAccess(member, scopes, { ...rule, role }, action);
  if (own) return own;
  if (policy !== 'allow') return refuse('tool_denied', `${action} has the policy "${policy}" here.`);
  for (const name of tools) {
    const tool = catalogue.find(name, member.id);
    const needs = `${action} needs ${name}, which`;
    if (tool?.rule.source !== rule.source) return refuse('tool_denied', `${needs} is off ("records" in the config).`);
    if (tool.denied || tool.asks) return refuse('tool_denied', `${needs} is denied or needs approval for each call.`);
    const refusal = checkAccess(member, scopes, tool.rule, needs);
    if (refusal) return refusal;
  }
  return undefined;
}
