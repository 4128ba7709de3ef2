/**
 * Every way of saying no. A refusal promises that the request changed nothing. Codes are public API.
 * Those with `http` are given by the gateway before a request is read as a call.
 */
export const refusals = {
  token_missing: { http: 401, remedy: 'Send a token as "Authorization: Bearer <token>".' },
  token_invalid: { http: 401, remedy: 'Check that it was copied whole, or get a new one.' },
  token_expired: { http: 401, remedy: 'Get a new token.' },
  token_revoked: { http: 401, remedy: 'Get a new token.' },
  account_disabled: { http: 401, remedy: "Ask the gateway's operator to enable the account." },
  wrong_instance: { http: 403, remedy: 'Use the URL that came with the token, or get a token for this instance.' },
  not_a_member: { http: 403, remedy: 'Check the URL, or ask a manager of the instance to add you.' },
  instance_ambiguous: { http: 400, remedy: 'Name one in the URL.' },
  entitlement_expired: { http: 403, remedy: "Ask the gateway's operator to renew it." },
  foreign_origin: { http: 403, remedy: 'Add the origin to "allowedOrigins" in gateway.json if you trust it.' },
  session_unknown: { http: 404, remedy: 'Start a new session with "initialize".' },
  malformed_request: { http: 400, remedy: 'Send one JSON-RPC 2.0 message as UTF-8 JSON.' },
  nested_too_deeply: { http: 400, remedy: 'Flatten the arguments.' },
  request_too_large: { http: 413, remedy: 'Send less in one call.' },
  wrong_media_type: { http: 415, remedy: 'Send "Content-Type: application/json".' },
  rate_limited: { http: 429, remedy: 'Wait for the time in Retry-After, then repeat the call.' },
  too_many_streams: { http: 429, remedy: 'Close some clients.' },
  name_taken: { http: 409, remedy: 'Choose another with --name, or move an instance of yours with --rejoin.' },
  not_the_owner: { http: 403, remedy: 'Check --name, or leave out --rejoin to make the instance.' },
  not_a_manager: { http: 403, remedy: "Ask the instance's owner to reset the witness." },
  no_fork: { http: 409, remedy: 'If the journal was rolled back, start its agent first.' },
  unknown_action: { http: 404, remedy: 'Check the name, or upgrade the gateway.' },
  platform_role_too_low: { http: 403, remedy: 'Ask an owner of the gateway for a higher role.' },
  token_confined: { http: 403, remedy: 'Use "postern login", or a token that names no instance.' },
  outranked: { http: 403, remedy: 'Ask an owner of the gateway to do it.' },
  last_owner: { http: 409, remedy: 'Make another owner first.' },
  director_unknown: { http: 404, remedy: 'Check the email, username or id.' },
  token_unknown: { http: 404, remedy: 'See account_tokens and account_clients for the ids.' },
  not_possible: { http: 422, remedy: "If that is not in your hands, ask the gateway's operator." },
  gateway_unavailable: { http: 503, remedy: 'Repeat the call in a few seconds.' },

  login_required: { remedy: 'Run "postern login", and use "postern stdio" as that person, without --role.' },
  instance_offline: { remedy: 'Start the instance agent, then repeat the call.' },
  instance_busy: { remedy: 'Wait for some calls to end, then repeat this one.' },
  assertion_invalid: { remedy: 'Repeat the call. If it goes on, the owner should join the gateway again.' },
  unknown_method: { remedy: 'Upgrade the instance agent.' },
  unknown_tool: { remedy: 'List the tools again and use one of their names.' },
  invalid_arguments: { remedy: 'Correct the arguments and repeat the call.' },
  role_too_low: { remedy: 'Ask a manager of the instance for a higher role.' },
  source_not_granted: { remedy: 'Ask a manager of the instance to grant you that source.' },
  insufficient_scope: { remedy: 'Use a token that has that scope.' },
  tool_denied: { remedy: 'Ask the owner of the instance to allow it.' },
  credential_missing: { remedy: 'Repeat the call once it is stored.' },
  source_unavailable: { remedy: "Repeat the call later. The owner can see why in the agent's log." },
  source_needs_sign_in: { remedy: 'The owner should give it a valid token in the "headers" of its config.' },
  journal_unavailable: { remedy: 'The owner should free disk space on the instance. Then repeat the call.' },
  operation_unknown: { remedy: 'Check the id. op_list shows your operations.' },
  domain_required: { remedy: 'Pass "domain". domain_list shows the names.' },
  domain_unknown: { remedy: 'See domain_list for the names, or make it with domain_create.' },
  domain_exists: { remedy: 'Use it as it is, or choose another name.' },
  focus_unavailable: { remedy: 'Pass "domain" in each call.' },
  document_unknown: { remedy: 'See record_list for the keys, or record_history for a deleted document.' },
  revision_conflict: { remedy: 'Read the document again, and pass its revision as expectedRevision.' },
  revision_unknown: { remedy: 'See record_history for the revisions that have one.' },
  value_too_large: { remedy: 'Split it into several documents.' },
  approval_denied: { remedy: 'Do not repeat it unless a manager asks you to.' },
  approval_expired: { remedy: 'Ask a manager to expect it, then repeat the call.' },
  last_manager: { remedy: 'Make someone else a manager first.' },
  outside_admin_lane: { remedy: 'Diagnose with "postern fleet diagnose", and call tools as a member.' },
  admin_access_off: { remedy: 'Ask the owner of the instance to change "adminAccess".' },
  admin_grant_needed: { remedy: 'Ask a manager of the instance to run "postern admin grant --for 2h".' },
  instance_unknown: { remedy: 'See "postern fleet list" for the names.' },
  agent_superseded: { remedy: 'Stop one of them.' },
  offer_unknown: { remedy: 'See exchange_list for the open offers.' },
  offer_lapsed: { remedy: 'Ask a manager of that instance for a new offer.' },
  offerer_offline: { remedy: 'Repeat the import when it is back.' },
  snapshot_too_large: { remedy: 'Split the domain, and offer the parts.' },
  digest_mismatch: { remedy: 'Ask for a new offer.' },
  import_broken: { remedy: 'Repeat the import.' },
  never_started: { remedy: 'It is safe to repeat the call.' },
  idempotency_conflict: { remedy: 'Use a new key for a different call.' },
} as const satisfies Record<string, { http?: number; remedy: string }>;

export type RefusalCode = keyof typeof refusals;

export interface Refusal {
  status: 'refused';
  /** A `RefusalCode` of the side that refused, which may be a newer release than the reader. */
  code: string;
  /** The cause, then the remedy. */
  message: string;
  /** With `insufficient_scope`, the narrowest scope that would do. */
  scope?: string | undefined;
}

/** `cause` is a whole sentence. */
export function refuse(code: RefusalCode, cause: string): Refusal {
  return { status: 'refused', code, message: `${cause} ${refusals[code].remedy}` };
}

export function isRefusal(value: unknown): value is Refusal {
  return typeof value === 'object' && value !== null && 'status' in value && value.status === 'refused';
}

/** Every way of not knowing. The call may have had its effect, so nothing may repeat it unseen. */
export const doubts = {
  link_lost: { remedy: 'Do not repeat it yet: op_status tells what happened once the instance is back.' },
  access_ended: { remedy: 'Do not repeat it until op_status, under a valid token, has told how it ended.' },
  interrupted: { remedy: 'Check whether it took effect before you repeat it.' },
  outcome_unrecorded: { remedy: 'Do not repeat it: op_status gives the outcome once the journal can be written.' },
  history_unavailable: { remedy: 'Check whether it took effect before you repeat it.' },
} as const satisfies Record<string, { remedy: string }>;

export interface Doubt {
  status: 'unknown';
  code: string;
  message: string;
}

export function doubt(code: keyof typeof doubts, cause: string): Doubt {
  return { status: 'unknown', code, message: `${cause} ${doubts[code].remedy}` };
}
