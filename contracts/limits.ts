const MIB = 1024 * 1024;
const DAY_MS = 86_400_000;

/** Every stated limit, with its default. `limits` in `gateway.json` or `postern.json` overrides any of them. */
export const DEFAULT_LIMITS = {
  /** A larger request is answered 413. */
  requestBytes: 16 * MIB,
  /** A request nested deeper is answered 400. */
  jsonDepth: 128,
  /** A larger result fails its call. The source and the channel live on. */
  resultBytes: 32 * MIB,
  /** Requests a second for one Director on one replica. Past it, 429. */
  callsPerSecond: 50,
  /** How many requests a rested Director may send at once. */
  callBurst: 200,
  /** Control actions a second for one Director on one replica. Past it, they are refused. */
  actionsPerSecond: 5,
  /** How many control actions a rested Director may send at once. */
  actionBurst: 100,
  /** Requests from one address on one replica that may fail to authenticate. Past it, such requests get 429. */
  authFailuresPerMinute: 120,
  /** Calls in flight on one instance. Past it, calls are refused; status and cancel are exempt. */
  callsInFlight: 256,
  /** Writes that one source runs at once. The rest are `queued`. */
  runningOperations: 64,
  /** Operations that have not ended, on one instance. Past it, calls are refused. */
  openOperations: 2048,
  /** An operation that is resumed this often without getting further ends as `interrupted`. */
  recoveries: 3,
  /** A call that waits for approval this long is refused. */
  approvalMs: DAY_MS,
  /** A server's question that nobody answers in this time is answered with an error. */
  questionMs: 10 * 60_000,
  /** On SIGTERM an agent waits this long for its operations to end. */
  drainMs: 10_000,
  /** The gateway writes to a channel at least this often. */
  heartbeatMs: 10_000,
  /** After this much silence the agent takes its channel for dead and reconnects. */
  channelDeadMs: 30_000,
  /** Reconnects wait a random time under a ceiling that doubles from the first to the second. */
  reconnectMinMs: 250,
  reconnectMaxMs: 30_000,
  /** A call waits this long for an agent that has just dropped, and is then refused or unknown. */
  agentWaitMs: 5000,
  /** On SIGTERM a replica with Redis reports itself not ready and serves on for this long, so that its balancer can notice. */
  lameDuckMs: 1000,
  /** A join link works once, within this time. */
  joinLinkMs: 30 * 60_000,
  /** An invitation works once, within this time. */
  invitationMs: 7 * DAY_MS,
  /** Invitations that one instance may have open. Past it, `people invite` is refused. */
  openInvitations: 100,
  /** An OAuth grant ends when its client has not refreshed for this long. */
  grantIdleMs: 30 * DAY_MS,
  /** A used refresh token works again for this long. Any later use revokes its grant. */
  refreshReuseMs: 30_000,
  /** A registered client that has never had a token is forgotten after this long. */
  unusedClientMs: DAY_MS,
  /** Client registrations from one address on one replica. Past it, 429. */
  registrationsPerHour: 120,
  /** Authorization requests from one address on one replica, and as many device requests. Past it, 429. */
  authorizationsPerHour: 600,
  /** Unused clients, unanswered authorizations and device codes: this many of each. Past it, 503. */
  pendingAuthorizations: 10_000,
  /** Server processes that one agent keeps. Past it an idle one is evicted, or the call is refused. */
  children: 64,
  /** Arguments and results of writes are kept this long after the end. The journal entry stays. */
  writeRetentionMs: 90 * DAY_MS,
  /** The same for reads that outlasted the hand-off time. */
  readRetentionMs: 7 * DAY_MS,
  /** Past this total, the oldest stored arguments and results go early. */
  retentionBytes: 1024 * MIB,
};

export type Limits = typeof DEFAULT_LIMITS;
