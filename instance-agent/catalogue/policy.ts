import type { ToolPolicy } from '../config/schema.ts';
import { LOCAL_ROLES } from '../../contracts/roles.ts';

/** The values of each setting, the most lenient first. */
const STRICTNESS: { [Key in keyof ToolPolicy]-?: readonly ToolPolicy[Key][] } = {
  policy: ['allow', 'ask', 'deny'],
  role: LOCAL_ROLES,
  readOnly: [true, false],
};

interface Pattern {
  text: string;
  matcher: RegExp;
  /** A whole name outranks any wildcard, and a longer wildcard a shorter one. */
  specificity: number;
  policy: ToolPolicy;
}

/** The `tools` object of a config. For each setting the most specific pattern wins, and of equals the stricter. */
export class Policies {
  readonly #patterns: Pattern[];
  readonly #matched = new Set<string>();

  constructor(tools: Record<string, ToolPolicy>) {
    this.#patterns = Object.entries(tools).map(([text, policy]) => {
      const parts = text.split('*');
      const source = parts.map((part) => part.replaceAll(/[^\w-]/g, String.raw`\$&`)).join('.*');
      return {
        text,
        matcher: new RegExp(`^${source}$`, 's'),
        specificity: parts.length > 1 ? parts.join('').length : Infinity,
        policy,
      };
    });
  }

  /** The patterns that no name given to `of` has matched. */
  get unmatched(): string[] {
    return this.#patterns.map(({ text }) => text).filter((text) => !this.#matched.has(text));
  }

  /** For a tool whose `wanted` name went to another. What is set for that name can close this tool, and never open it. */
  ofDisplaced(name: string, wanted: string): ToolPolicy {
    const [own, either] = [this.of(name), this.of(name, wanted)];
    return {
      policy:
        either.policy === 'allow'
          ? own.policy
          : STRICTNESS.policy.findLast((policy) => policy === own.policy || policy === either.policy),
      role:
        either.role === 'viewer' ? own.role : LOCAL_ROLES.findLast((role) => role === own.role || role === either.role),
      readOnly: either.readOnly === false ? false : own.readOnly,
    };
  }

  /** A tool is matched by its public name and by the name it would have had, so that renaming cannot open it. */
  of(...names: string[]): ToolPolicy {
    const matching = this.#patterns.filter(({ matcher }) => names.some((name) => matcher.test(name)));
    for (const { text } of matching) this.#matched.add(text);
    const setting = <Key extends keyof ToolPolicy>(key: Key): ToolPolicy[Key] => {
      const setters = matching.filter(({ policy }) => policy[key] !== undefined);
      const specificity = Math.max(...setters.map((pattern) => pattern.specificity));
      const values = setters.filter((pattern) => pattern.specificity === specificity).map(({ policy }) => policy[key]);
      return (STRICTNESS[key] as readonly ToolPolicy[Key][]).findLast((value) => values.includes(value));
    };
    return { policy: setting('policy'), role: setting('role'), readOnly: setting('readOnly') };
  }
}
