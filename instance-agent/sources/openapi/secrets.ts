import type { OpenApiConfig } from '../../config/schema.ts';
import { escaped } from './styles.ts';

/** Anything shorter would turn up in ordinary text, and masking it there would spoil the result. */
const MIN_SECRET_LENGTH = 8;

/** The config also holds plain values, such as a version or a language. */
const SECRET_NAME = /auth|token|key|secret|pass|cookie|session|credential|sig|jwt/i;

/** Returns what cuts a source's credentials out of a text. APIs repeat them in paging links and in errors. */
export function maskOf({ headers, query }: Pick<OpenApiConfig, 'headers' | 'query'>): (text: string) => string {
  const isLong = (value: string): boolean => value.length >= MIN_SECRET_LENGTH;
  const spellings = (value: string): string[] => [value, escaped(value), value.replaceAll('/', '\\/')];
  const secrets = [...Object.entries(headers), ...Object.entries(query)]
    .filter(([name]) => SECRET_NAME.test(name))
    // Without a scheme such as `Bearer`, and without the names of cookies.
    .flatMap(([name, value]) => value.split(/cookie/i.test(name) ? /(?:^|;)[^=]*=/ : ' '))
    .filter(isLong)
    .flatMap(spellings)
    .map((secret) => [secret, '***'] as const);
  const inLinks = Object.entries(query)
    .filter(([, value]) => isLong(value))
    .flatMap(([name, value]) => spellings(value).map((each) => [`${name}=${each}`, `${name}=***`] as const));
  return (text) => [...secrets, ...inLinks].reduce((rest, [secret, mask]) => rest.split(secret).join(mask), text);
}
