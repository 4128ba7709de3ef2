import fc from 'fast-check';
import { expect, test } from 'vitest';
import { summarize } from '../../contracts/summary.ts';

test('paths and ids are kept, and of content only the size', () => {
  const args = { path: '/srv/a.md', content: 'private', issueId: 7, amount: 12, force: true, edits: [{ key: 'k' }] };

  expect(summarize(args)).toBe('path=/srv/a.md content=(7 chars) issueId=7 amount=(number) force=true edits.0.key=k');
});

test.each([
  'password',
  'apiKey',
  'API_KEY',
  'x-auth-token',
  'sessionId',
  'encryptionKey',
  'ssh_key',
  'masterKey',
  'phoneNumber',
  'cardNumber',
])('the field %s is masked at any depth', (field) => {
  expect(summarize({ [field]: 'hunter2', outer: { [field]: { id: 'hunter2' } } })).toBe(
    `${field}=*** outer.${field}=***`,
  );
});

test.each([`ghp_${'a'.repeat(20)}`, `eyJ${'a'.repeat(20)}.b.c`, '-----BEGIN EXAMPLE-----\nabc'])(
  'a value like %j is masked even under a harmless name',
  (key) => expect(summarize({ key })).toBe('key=***'),
);

test('a URL loses its user, query and fragment', () => {
  expect(summarize({ url: 'https://me:p@ss@example.com/a?sig=1#b' })).toBe('url=https://example.com/a');
});

test('any arguments give a short summary', () => {
  const args = fc.dictionary(fc.oneof(fc.constant('path'), fc.string()), fc.jsonValue());

  fc.assert(
    fc.property(args, (each) => summarize(each).length <= 401),
    { seed: 5, numRuns: 50 },
  );
  expect(summarize({ path: 'p'.repeat(1e6) })).toHaveLength('path='.length + 161);
});
