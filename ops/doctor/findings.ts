import { TLS_REMEDIES } from '../../relay/tls-trouble.ts';

export type Check = keyof typeof PROBLEMS;

/** Everything that `postern doctor` can find wrong, by check, with its remedy. Codes are public API. */
export const PROBLEMS = {
  config: {
    config_invalid: 'Mend that in the config file or the environment. A gateway reads them only when it starts.',
  },
  sources: {
    source_failing: 'Run its command or open its URL by hand, as the user of the agent, and mend what that shows.',
    source_left_out: 'Give it what it lacks, or set "disabled": true on it.',
    source_starting: 'Run doctor again in a minute. If it is still starting, run its command by hand.',
  },
  store: {
    store_unusable: 'Check that this user may open it and that its server runs. If it is damaged, restore a backup.',
  },
  redis: { redis_unusable: 'Start Redis, which may start empty, or mend the URL and password in --redis.' },
  disk: {
    disk_full: 'Free some space. Writes are refused once the disk is full.',
    disk_unusable: 'Run as the user who owns the folder, and check that its disk is mounted for writing.',
    secrets_exposed: 'Run "chmod 600" on each, and replace the keys if others have had access to this machine.',
  },
  proxy: {
    proxy_invalid: 'Write HTTPS_PROXY and HTTP_PROXY as http://[USER:PASSWORD@]HOST:PORT.',
    proxy_unreachable: 'Mend HTTPS_PROXY or HTTP_PROXY, or add the gateway to NO_PROXY.',
    proxy_refused: "Put USER:PASSWORD@ in the proxy's URL if it answered 407, or else have it allow the gateway.",
    proxy_distrusted: 'Put its address in "trustedProxy" in gateway.json, and restart the gateway.',
  },
  tls: {
    ...TLS_REMEDIES,
    tls_unchecked: "Unset NODE_TLS_REJECT_UNAUTHORIZED, and name a private CA's PEM file in NODE_EXTRA_CA_CERTS.",
  },
  url: {
    url_unset: 'Run "postern gateway init", or start the gateway with --public-url.',
    url_unreachable: 'Start the gateway and its reverse proxy, then check DNS and firewalls, or set HTTPS_PROXY.',
    url_not_gateway: 'Check that the gateway runs, and that the reverse proxy passes every path on to it.',
    url_other_gateway: 'Point the DNS name and the reverse proxy at this gateway, and give all replicas one store.',
  },
  buffering: {
    buffered: 'Switch buffering off for text/event-stream (nginx: proxy_buffering off), or exempt the gateway from it.',
  },
  clock: { clock_off: 'Switch on time synchronisation on both machines: timedatectl set-ntp true.' },
  channel: {
    not_joined: 'Run "postern agent join" with a link from "postern gateway instance rejoin".',
    key_refused: 'Do as the gateway says.',
    not_connected: "Read the agent's log. If it was started with other proxy or CA settings than these, restart it.",
  },
} as const;

type CodeOf<Name extends keyof typeof PROBLEMS> = keyof (typeof PROBLEMS)[Name] & string;

/** Never text, so that they are safe in a bundle. */
export type Figures = Record<string, number | boolean>;

export interface Finding {
  check: Check;
  status: 'ok' | 'problem' | 'skipped';
  code?: string;
  /** May quote a config, a path or a server, so it stays on this machine. */
  detail: string;
  remedy?: string;
  figures?: Figures | undefined;
}

export function ok(check: Check, detail: string, figures?: Figures): Finding {
  return { check, status: 'ok', detail, figures };
}

export function skipped(check: Check, detail: string): Finding {
  return { check, status: 'skipped', detail };
}

export function problem<Name extends keyof typeof PROBLEMS>(
  check: Name,
  code: CodeOf<Name>,
  detail: string,
  figures?: Figures,
): Finding {
  return { check, status: 'problem', code, detail, remedy: String(PROBLEMS[check][code]), figures };
}
