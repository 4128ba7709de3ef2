import { expect, test } from 'vitest';
import { checkAccess, defaultRole, isCurrent, type Member, type Rule } from '../../contracts/access.ts';
import { usableListings, viewOf } from '../../contracts/manifest.ts';
import { parseScopes, scopesCover } from '../../contracts/scopes.ts';

function member(role: Member['role'], sources: string[] | null = null): Member {
  return { id: 'per_1', accountId: 'dir_1', name: 'Member', role, sources, expiresAt: null };
}

const rule = (access: Rule['access']): Rule => ({ source: 'files', access, role: defaultRole(access) });

test.each([
  ['editor', null, 'write', 'write', undefined],
  ['editor', null, 'write:files', 'read', undefined],
  ['viewer', ['files'], 'read', 'read', undefined],
  ['viewer', ['files'], 'write', 'write', 'role_too_low'],
  ['viewer', null, 'read', 'read', 'source_not_granted'],
  ['manager', [], 'write', 'read', 'source_not_granted'],
  ['manager', ['wiki'], 'write', 'write', 'source_not_granted'],
  ['manager', null, 'read', 'write', 'insufficient_scope'],
  ['manager', null, 'write:wiki', 'write', 'insufficient_scope'],
  ['manager', null, 'manage', 'read', 'insufficient_scope'],
] as const)('a %s with sources %j and scope %s who asks to %s gets %s', (role, sources, scope, access, code) => {
  expect(checkAccess(member(role, sources && [...sources]), [scope], rule(access), 'The tool')?.code).toBe(code);
});

test('a built-in needs no source and no scope', () => {
  expect(checkAccess(member('viewer'), [], { ...rule('read'), source: null }, 'whoami')).toBeUndefined();
});

test('access ends at the moment it expires', () => {
  const guest = { ...member('editor'), expiresAt: 100 };

  expect([isCurrent(guest, 99), isCurrent(guest, 100)]).toEqual([true, false]);
});

test("a view holds what its caller may use, and nothing from another person's list", () => {
  const offer = (name: string, access: Rule['access']) => ({ definition: { name }, rule: rule(access) });
  const listings = [
    { source: 'files', tools: [offer('look', 'read'), offer('change', 'write')] },
    { source: 'files', personId: 'per_2', tools: [offer('personal', 'read')] },
  ];
  const names = (id: string, scope: string) => [
    ...viewOf(usableListings(listings, { ...member('editor'), id }, [scope])).tools.keys(),
  ];

  expect(names('per_1', 'write')).toEqual(['look', 'change']);
  expect(names('per_1', 'read')).toEqual(['look']);
  expect(names('per_2', 'write')).toEqual(['personal']);
});

test('a scope for one source does not cover another whose name starts the same', () => {
  expect(scopesCover(['write:file', 'read:files2'], 'read', 'files')).toBe(false);
});

test('scopes are read as a sorted set', () => {
  expect(parseScopes(' write:files, read  read,manage')).toEqual(['manage', 'read', 'write:files']);
});

test.each(['', ' , ', 'admin', 'read:', 'READ', 'read manage:files'])('"%s" is refused as a scope', (text) => {
  expect(() => parseScopes(text)).toThrow('is not a scope');
});
