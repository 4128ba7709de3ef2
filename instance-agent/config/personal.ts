/*
 * `${credential.NAME}` and `${person.id}` have no value until someone calls. Loading a config turns them into
 * placeholders fenced by NUL, which no variable or secret can hold. So text that came from one is never expanded again.
 */
import type { Member } from '../../contracts/access.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import { setCommand } from '../credentials/names.ts';
import type { Instance } from '../instance.ts';
import { mapStrings, stringsIn } from './strings.ts';

export const FENCE = '\0';
const CREDENTIAL = 'credential.';

export function placeholder(variable: string): string {
  return `${FENCE}${variable}${FENCE}`;
}

export function fillPlaceholders(text: string, valueOf: (variable: string) => string): string {
  return text
    .split(FENCE)
    .map((part, i) => (i % 2 === 0 ? part : valueOf(part)))
    .join('');
}

function variablesIn(settings: unknown): string[] {
  return stringsIn(settings).flatMap((text) => text.split(FENCE).filter((_, i) => i % 2 === 1));
}

/** The names of the personal credentials that a source's settings use. */
export function credentialsIn(settings: unknown): string[] {
  const variables = variablesIn(settings).filter((variable) => variable.startsWith(CREDENTIAL));
  return [...new Set(variables)].map((variable) => variable.slice(CREDENTIAL.length));
}

export function usesCredentials(settings: unknown): boolean {
  return credentialsIn(settings).length > 0;
}

/** Whether the settings differ from person to person. */
export function isPersonal(settings: unknown): boolean {
  return variablesIn(settings).length > 0;
}

/** A source's loaded settings as they are for one person. Nobody is lent another's credential, or the instance's. */
export function personalize<Settings>(
  settings: Settings,
  source: string,
  person: Member,
  { credentials }: Pick<Instance, 'credentials'>,
): Settings | Refusal {
  const values = new Map([['person.id', person.id]]);
  const needed = new Set<string>();
  for (const name of credentialsIn(settings)) {
    const value = credentials.get(name, person.id);
    if (value !== undefined) values.set(CREDENTIAL + name, value);
  }

  const filled = mapStrings(settings, (text, [key]) =>
    fillPlaceholders(text, (variable) => {
      const value = values.get(variable);
      // An HTTP client would refuse a header with a line break, and quote the secret in its error.
      if (value === undefined || (key === 'headers' && /[^\t -~]/.test(value))) needed.add(variable);
      const withinUrl = (key === 'url' || key === 'baseUrl') && !text.startsWith(placeholder(variable));
      return withinUrl ? encodeURIComponent(value ?? '') : (value ?? '');
    }),
  );
  if (needed.size === 0) return filled;

  const causes = [...needed].map((variable) => {
    const name = variable.slice(CREDENTIAL.length);
    const state = values.has(variable) ? 'has characters that a header cannot hold' : 'is not stored';
    // By id, since this sentence leaves the instance and an email address must not.
    const command = setCommand(name, person.id);
    return `"${source}" needs the credential "${name}" of ${person.name}, which ${state}. The owner of the instance stores it with "${command}".`;
  });
  return refuse('credential_missing', causes.join(' '));
}
