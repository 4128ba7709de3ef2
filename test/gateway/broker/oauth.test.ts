/* What a stranger can ask of the broker. Its network is a fake, so no request leaves this process. */
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { scopesCover } from '../../../contracts/scopes.ts';
import { narrow, offeredScopes } from '../../../gateway/broker/consent/scopes.ts';
import { createPublicFetch } from '../../../gateway/broker/oauth/public-fetch.ts';
import { OAuthClient, register } from '../../harness/oauth.ts';
import { fakeNetwork, PUBLIC_ADDRESS, PUBLIC_URL, startBroker } from './local-broker.ts';

const DOCUMENT = 'https://client.example/metadata.json';
const METADATA = { redirect_uris: ['http://localhost/callback'], token_endpoint_auth_method: 'none' };

/** Where an authorization request leads, or else its status. */
async function authorize(client: OAuthClient, fields = {}): Promise<string | number> {
  const url = client.authorizationUrl({ redirect_uri: 'http://localhost:5000/callback', ...fields });
  const response = await fetch(url, { redirect: 'manual' });
  return response.headers.get('location') ?? response.status;
}

test.each(['oauth-authorization-server', 'openid-configuration'])(
  '%s names the public URL to any origin',
  async (name) => {
    const response = await fetch(`${await startBroker()}/.well-known/${name}`, {
      headers: { origin: 'https://app.example' },
    });

    expect(response.headers.get('access-control-allow-origin')).toBe('*');
    expect(await response.json()).toMatchObject({
      issuer: PUBLIC_URL,
      token_endpoint: `${PUBLIC_URL}/oauth/token`,
      code_challenge_methods_supported: ['S256'],
      client_id_metadata_document_supported: true,
      authorization_response_iss_parameter_supported: true,
    });
  },
);

test.each(['register', 'token', 'revoke'])(
  'a page of any origin may post to /oauth/%s, and read a refusal',
  async (path) => {
    const url = `${await startBroker()}/oauth/${path}`;
    const origin = 'https://app.example';
    const preflight = await fetch(url, {
      method: 'OPTIONS',
      headers: { origin, 'access-control-request-method': 'POST' },
    });
    const refusal = await fetch(url, { method: 'POST', headers: { origin } });

    expect([preflight.status, refusal.status]).toEqual([204, 400]);
    expect(Object.fromEntries(preflight.headers)).toMatchObject({
      'access-control-allow-origin': '*',
      'access-control-allow-methods': 'POST',
      'access-control-allow-headers': 'authorization, *',
    });
    expect(['*', origin]).toContain(refusal.headers.get('access-control-allow-origin'));
    expect(refusal.headers.has('access-control-allow-credentials')).toBe(false);
  },
);

test('an authorization needs PKCE S256 and an MCP endpoint of this gateway', async () => {
  const client = await OAuthClient.register(await startBroker(), METADATA);

  expect(await authorize(client)).toMatch(/^\/oauth\/consent\//);
  expect(await authorize(client, { code_challenge: undefined, code_challenge_method: undefined })).toMatch(
    'invalid_request',
  );
  expect(await authorize(client, { code_challenge_method: 'plain' })).toMatch('invalid_request');
  expect(await authorize(client, { resource: 'https://other.example/mcp' })).toMatch('invalid_target');
  expect(await authorize(client, { resource: `${PUBLIC_URL}/api` })).toMatch('invalid_target');
});

describe('registration', () => {
  test('refuses unsafe redirects and oversized metadata', async () => {
    const broker = await startBroker();
    for (const redirect of [
      'http://client.example/',
      'javascript:alert(1)',
      'data:,x',
      'https://claude.ai@client.example/',
    ]) {
      const response = await register(broker, { ...METADATA, redirect_uris: [redirect] });
      expect(await response.json()).toMatchObject({ error: 'invalid_redirect_uri' });
    }
    expect((await register(broker, { ...METADATA, client_name: 'x'.repeat(9000) })).status).toBe(400);
  });

  test.each([
    [{ registrationsPerHour: 1 }, 429],
    [{ pendingAuthorizations: 1 }, 503],
  ])('stops at %o', async (limits, status) => {
    const broker = await startBroker({ limits });
    expect((await register(broker, METADATA)).status).toBe(201);
    expect((await register(broker, METADATA)).status).toBe(status);
  });

  test("cannot take the CLI's id or its device flow", async () => {
    const grant_types = ['urn:ietf:params:oauth:grant-type:device_code'];
    const response = await register(await startBroker(), { ...METADATA, client_id: 'postern-cli', grant_types });
    expect(await response.json()).toMatchObject({
      client_id: expect.not.stringContaining('postern-cli'),
      grant_types: ['authorization_code', 'refresh_token'],
    });
  });

  test('of a client that is never used is forgotten', async () => {
    const client = await OAuthClient.register(await startBroker({ limits: { unusedClientMs: 200 } }), METADATA);
    await expect.poll(() => authorize(client), { timeout: 5000 }).toBe(400);
  });
});

describe('a metadata document', () => {
  const document = (more = {}) => Response.json({ ...METADATA, client_id: DOCUMENT, scope: 'its-own', ...more });

  test('stands in for a registration', async () => {
    const broker = await startBroker({ network: fakeNetwork(undefined, () => document()) });
    expect(await authorize(new OAuthClient(broker, DOCUMENT))).toMatch(/^\/oauth\/consent\//);
  });

  test.each([
    ['is too large', () => document({ padding: 'x'.repeat(9000) })],
    ["is another client's", () => document({ client_id: 'https://other.example/metadata.json' })],
    ['redirects', () => Response.redirect('https://inside.example/metadata.json', 302)],
  ])('is refused if it %s', async (_, answer) => {
    const network = fakeNetwork(undefined, answer);
    expect(await authorize(new OAuthClient(await startBroker({ network }), DOCUMENT))).toBe(400);
    const asked = network.fetch.mock.calls.map(([url, { redirect }]) => `${url.href} ${redirect}`);
    expect(new Set(asked)).toEqual(new Set([`${DOCUMENT} manual`]));
  });

  test.each([
    '127.0.0.1',
    '0.0.0.0',
    '10.1.2.3',
    '192.168.1.1',
    '169.254.1.1',
    '100.64.0.1',
    '::1',
    'fd00::1',
    'fe80::1',
    '::ffff:10.1.2.3',
    '64:ff9b::a01:203',
    '2002:a01:203::1',
  ])('is never fetched from %s, by name or by number', async (address) => {
    const network = fakeNetwork([PUBLIC_ADDRESS, address]);
    for (const url of [DOCUMENT, `https://${address.includes(':') ? `[${address}]` : address}/metadata.json`]) {
      await expect(createPublicFetch(network)(url)).rejects.toThrow('not a public host');
    }
    expect(network.fetch).not.toHaveBeenCalled();
  });
});

test('a client that asks for nothing known is offered read and write', () => {
  expect(offeredScopes('openid mcp:tools')).toEqual(['read', 'write']);
  expect(offeredScopes('manage other')).toEqual(['manage']);
});

test('no answer to the consent page allows more than was offered', () => {
  const scopes = fc.subarray(['read', 'write', 'read:a', 'write:a', 'write:b', 'manage', 'diagnose']);
  const sources = fc.option(fc.subarray(['a', 'b', 'c']), { nil: undefined });
  const property = fc.property(
    scopes,
    fc.record({ readOnly: fc.boolean(), sources, powers: scopes }),
    (offered, choice) => {
      const allowed = narrow(offered, choice);
      for (const source of ['a', 'b', 'c']) {
        const ticked = choice.sources?.includes(source) ?? true;
        expect(scopesCover(allowed, 'read', source)).toBe(ticked && scopesCover(offered, 'read', source));
        expect(scopesCover(allowed, 'write', source)).toBe(
          ticked && !choice.readOnly && scopesCover(offered, 'write', source),
        );
      }
      expect(offered).toEqual(expect.arrayContaining(allowed.filter((scope) => /^(manage|diagnose)$/.test(scope))));
    },
  );
  fc.assert(property, { seed: 5 });
});
