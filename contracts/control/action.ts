/* What it means to declare a control action. Declarations are plain data, so that `--help` loads nothing heavy. */
import { type Refusal, refuse } from '../refusals.ts';
import { hasPlatformRole, type PlatformRole } from '../roles.ts';

export type Field = {
  description: string;
  optional?: true;
  /** The field also takes null, for which the CLI takes this word. */
  nullAs?: string;
} & (
  | { type: 'text'; maxLength?: number }
  | { type: 'choice'; of: readonly [string, ...string[]] }
  | { type: 'integer'; min: number; max?: number }
  // An ISO 8601 time, or a span from now such as `30d`. The handler gets epoch milliseconds.
  | { type: 'time' }
  // False when left out.
  | { type: 'flag' }
);

/** One declaration gives an HTTP call, an MCP tool and a CLI command. */
export interface Action {
  description: string;
  role: PlatformRole;
  scope: 'manage' | 'diagnose';
  changes: boolean;
  /** A token for one instance may call it, since its handler keeps to `grant.instanceId`. */
  confinable?: true;
  /** For an action that no model should call, such as one that returns a secret. */
  tool?: false;
  fields: Record<string, Field>;
  /** Left out when the command is written by hand. */
  cli?: {
    /** What follows `postern`. A word in angle brackets is the field of that name; other fields become options. */
    words: string;
    /** What follows the words in the help's example. */
    example?: string;
    /** The list in the result that is printed as a table, or as one JSON value a line. */
    rows?: string;
  };
}

type Value<Of extends Field> =
  | (Of extends { of: readonly (infer Choice)[] }
      ? Choice
      : { text: string; choice: string; integer: number; time: number; flag: boolean }[Of['type']])
  | (Of extends { nullAs: string } ? null : never)
  | (Of extends { optional: true } ? undefined : never);

/** The checked input that a handler gets. */
export type InputOf<Of extends Action> = { [Name in keyof Of['fields']]: Value<Of['fields'][Name]> };

/** All of a caller that decides which actions they may run. */
export interface Standing {
  role: PlatformRole;
  scopes: readonly string[];
  /** The token was made for one instance. */
  confined: boolean;
}

/** The gateway decides with this rule. Lists are filtered with it, and stdio and the CLI refuse early with it. */
export function checkAction(name: string, action: Action, { role, scopes, confined }: Standing): Refusal | undefined {
  if (!hasPlatformRole(role, action.role)) {
    return refuse('platform_role_too_low', `${name} needs the platform role ${action.role}, and yours is ${role}.`);
  }
  if (confined && !action.confinable) {
    return refuse('token_confined', `${name} reaches beyond the one instance that this token was made for.`);
  }
  const { scope } = action;
  if (scopes.includes(scope)) return undefined;
  return { ...refuse('insufficient_scope', `${name} needs the scope "${scope}".`), scope };
}
