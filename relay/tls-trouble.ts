const TROUBLES = [
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)$/, 'tls_dates'],
  [/^ERR_TLS_CERT_ALTNAME_INVALID$/, 'tls_name'],
  [/CERT|^UNABLE_TO_VERIFY/, 'tls_untrusted'],
  [/^ERR_SSL_/, 'tls_handshake'],
] as const;

export const TLS_REMEDIES = {
  tls_untrusted: "Name a private CA's PEM file in NODE_EXTRA_CA_CERTS, or have the server send its whole chain.",
  tls_dates: "Check this machine's date. If it is right, renew the certificate.",
  tls_name: 'Get a certificate for that name, or use a name that the certificate has.',
  tls_handshake: 'Check that this port serves HTTPS, and that its proxy has a certificate for the name.',
} as const;

/** What was wrong with TLS, if that is why a request failed. */
export function tlsTroubleOf(error: unknown): keyof typeof TLS_REMEDIES | undefined {
  const code = innermostCode(error);
  return TROUBLES.find(([pattern]) => pattern.test(code))?.[1];
}

function innermostCode(error: unknown): string {
  if (!(error instanceof Error)) return '';
  return innermostCode(error.cause) || String((error as NodeJS.ErrnoException).code ?? '');
}
