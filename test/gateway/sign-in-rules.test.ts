import fc from 'fast-check';
import Fastify from 'fastify';
import { expect, test } from 'vitest';
import { Cookie } from '../../gateway/broker/pages/cookies.ts';
import { unmetClaims } from '../../gateway/broker/sign-in/issuer.ts';
import { localPath } from '../../gateway/broker/sign-in/paths.ts';

test('no returnTo leaves the site', () => {
  const piece = fc.constantFrom('/', '\\', '.', '..', '%2e', '\t', '\n', ' ', '@', '?', '#', 'https:', 'other.example');
  const staysLocal = fc.property(fc.array(piece, { maxLength: 8 }), (pieces) => {
    const path = localPath(`/${pieces.join('')}`);
    expect(new URL(path, 'https://gateway.example').origin).toBe('https://gateway.example');
  });
  fc.assert(staysLocal, { seed: 1, numRuns: 5000 });
});

test.each([
  [true, 'id-7', true],
  [true, false, false],
  [true, 'false', false],
  [true, [], false],
  [true, undefined, false],
  ['staff', ['everyone', 'staff'], true],
  ['staff', 'former staff', false],
  [['staff', 'faculty'], 'faculty', true],
])('a claim required as %j is met by %j: %j', (wanted, claim, isMet) => {
  expect(unmetClaims({ claim: wanted as true | string | string[] }, { claim })).toEqual(isMet ? [] : ['claim']);
});

test('over HTTPS a cookie is secure and bound to its host, and one that is not is ignored', async () => {
  const cookie = new Cookie('visit', () => 'https://gateway.example');
  const app = Fastify().get('/', (request, reply) => {
    cookie.write(reply, 'new');
    return cookie.read(request) ?? 'none';
  });

  const { headers, body } = await app.inject({ url: '/', headers: { cookie: 'visit=planted' } });
  expect(headers['set-cookie']).toBe('__Host-visit=new; Path=/; HttpOnly; Secure; SameSite=Lax');
  expect(body).toBe('none');
});
