import { createLocalJWKSet, jwtVerify } from 'jose';
import type { default as Provider, KoaContextWithOIDC } from 'oidc-provider';
import { ACCESS_TOKEN_TYPE, GRANT_CLAIM } from '../../../contracts/oauth.ts';
import { type Keys, keySetOf } from '../../store/keys.ts';

/**
 * oidc-provider declines to revoke a JWT, once it has authenticated the client. Ours names a grant that the gateway
 * checks on every request, so it is revoked by ending that grant. As RFC 7009 asks, any other JWT gets the same answer.
 */
export function revokeAccessTokens(provider: Provider, keys: Pick<Keys, 'ring'>): void {
  provider.use(async (context, next) => {
    await next();
    const { oidc } = context as Partial<KoaContextWithOIDC>;
    const answer = context.body as { error?: string } | undefined;
    if (oidc?.route !== 'revocation' || answer?.error !== 'unsupported_token_type') return;

    const keySet = createLocalJWKSet(keySetOf(await keys.ring('access')));
    const token = await jwtVerify(String(oidc.params?.token), keySet, { typ: ACCESS_TOKEN_TYPE }).catch(() => {});
    if (token && token.payload.client_id === oidc.client?.clientId) {
      await provider.Grant.adapter.destroy(String(token.payload[GRANT_CLAIM]));
    }
    context.status = 200;
    context.body = '';
  });
}
