/* Who may call what. The agent decides with these rules, and the gateway filters its lists with the same ones. */
import { z } from 'zod';
import { type Refusal, refuse } from './refusals.ts';
import { hasLocalRole, LOCAL_ROLES, type LocalRole } from './roles.ts';
import { scopesCover } from './scopes.ts';

/** A person as the gateway may know them: no contact field, no credential. */
export const Member = z.object({
  id: z.string(),
  /** The Director who is this person. */
  accountId: z.string(),
  name: z.string(),
  role: z.enum(LOCAL_ROLES),
  /** The sources granted by name. Null means the default: all for editors and managers, none for viewers. */
  sources: z.array(z.string()).nullable(),
  expiresAt: z.number().nullable(),
});
export type Member = z.infer<typeof Member>;

/** What it takes to use a tool, prompt or resource. */
export const Rule = z.object({
  /** Null for the built-ins that every member has. */
  source: z.string().nullable(),
  access: z.enum(['read', 'write']),
  /** A read that is sensitive may need the `write` scope. A write always does. Built-ins may need `manage`. */
  scope: z.enum(['read', 'write', 'manage']).optional(),
  role: z.enum(LOCAL_ROLES),
});
export type Rule = z.infer<typeof Rule>;

export function defaultRole(access: Rule['access']): LocalRole {
  return access === 'write' ? 'editor' : 'viewer';
}

/** What it takes to read a source's resources and prompts, and to hear from it. */
export function readRule(source: string | null): Rule {
  return { source, access: 'read', role: 'viewer' };
}

export function isCurrent(member: Member, now = Date.now()): boolean {
  return member.expiresAt === null || member.expiresAt > now;
}

/** A read-only mark is the server's own word, so a viewer reaches only the sources granted to them by name. */
function reaches(member: Member, source: string): boolean {
  return member.sources ? member.sources.includes(source) : member.role !== 'viewer';
}

/** A call needs the role, the source and the scope. `what` names the thing in the refusal. */
export function checkAccess(member: Member, scopes: readonly string[], rule: Rule, what: string): Refusal | undefined {
  const { source, role } = rule;
  const access = rule.scope === 'write' ? 'write' : rule.access;
  if (!hasLocalRole(member.role, role)) {
    return refuse('role_too_low', `${what} needs the ${role} role, and yours is ${member.role}.`);
  }
  if (rule.scope === 'manage' && !scopes.includes('manage')) {
    return { ...refuse('insufficient_scope', `${what} needs the scope "manage".`), scope: 'manage' };
  }
  if (source === null) return undefined;
  if (!reaches(member, source)) return refuse('source_not_granted', `${what} belongs to the source "${source}".`);
  if (scopesCover(scopes, access, source)) return undefined;
  const scope = `${access}:${source}`;
  return { ...refuse('insufficient_scope', `${what} needs the scope "${access}" or "${scope}".`), scope };
}
