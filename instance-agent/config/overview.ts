/* What `postern tools` says: what one person can call, why not the rest, and what is wrong with the config. */
import { checkAccess, type Member } from '../../contracts/access.ts';
import { LOCAL_SCOPES } from '../../contracts/local-calls.ts';
import { isRefusal, refuse } from '../../contracts/refusals.ts';
import type { Catalogue } from '../catalogue/catalogue.ts';
import type { Instance } from '../instance.ts';
import type { SourceSet } from '../sources/source-set.ts';
import type { LiveConfig } from './live.ts';
import { personalize } from './personal.ts';

export interface Serving {
  catalogue: Catalogue;
  sources: SourceSet;
  config: LiveConfig;
}

export interface SourceState {
  name: string;
  state: 'starting' | 'ready' | 'failing' | 'disabled' | 'left_out';
  detail?: string | undefined;
}

export function overview({ catalogue, sources, config }: Serving, instance: Instance, person: Member) {
  const servers = [...Object.entries(config.current.mcpServers), ...Object.entries(config.current.openapi)];
  const lacking = new Map(
    servers.map(([name, settings]) => {
      const own = personalize(settings, name, person, instance);
      return [name, isRefusal(own) ? own : undefined];
    }),
  );
  const expired = instance.people.resolve(person.accountId)
    ? undefined
    : refuse('not_a_member', `The access of ${person.name} has expired.`);

  const builtins = catalogue
    .listings()
    .flatMap(({ tools }) => tools.filter(({ rule }) => rule.source === null))
    .map(({ definition, rule }) => ({ name: definition.name, rule, denied: false, unlisted: false }));
  const tools = [...catalogue.toolsFor(person.id), ...builtins].map(({ name, rule, denied, unlisted }) => {
    const refusal =
      expired ??
      (denied ? refuse('tool_denied', 'The config denies it.') : checkAccess(person, LOCAL_SCOPES, rule, 'It')) ??
      (rule.source === null ? undefined : lacking.get(rule.source));
    return {
      name,
      ...rule,
      reach: unlisted ? 'search' : 'list',
      callable: refusal === undefined,
      code: refusal?.code,
      reason: refusal?.message,
    };
  });

  const states: SourceState[] = [
    ...sources.all.map((source) => {
      const { state, detail } = source.health?.() ?? { state: 'ready' as const, detail: undefined };
      const details = [detail, lacking.get(source.name)?.message].filter(Boolean);
      return { name: source.name, state, detail: details.join('\n') || undefined };
    }),
    ...servers.filter(([, { disabled }]) => disabled).map(([name]) => ({ name, state: 'disabled' as const })),
    ...config.problems.flatMap(({ source, message }) =>
      source === undefined ? [] : [{ name: source, state: 'left_out' as const, detail: message }],
    ),
  ];
  const problems = [
    ...config.problems.filter(({ source }) => source === undefined).map(({ message }) => message),
    ...catalogue.unmatchedPatterns().map((pattern) => `"${pattern}" in "tools" matches no tool. Check its spelling.`),
  ];
  return {
    file: config.origin.file,
    person: { name: person.name, role: person.role },
    tools,
    sources: states,
    problems,
  };
}
