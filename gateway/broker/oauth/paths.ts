import { BROKER_KEY_PATHS } from '../../../contracts/oauth.ts';

/** Below the broker's URL, under oidc-provider's names. Clients learn them by discovery. */
export const ENDPOINTS = {
  authorization: '/oauth/authorize',
  token: '/oauth/token',
  registration: '/oauth/register',
  revocation: '/oauth/revoke',
  device_authorization: '/oauth/device-code',
  code_verification: '/oauth/device',
  jwks: BROKER_KEY_PATHS.access,
} as const;

export const DISCOVERY_PATHS = ['/.well-known/oauth-authorization-server', '/.well-known/openid-configuration'];

export const CONSENT_PATH = '/oauth/consent';
