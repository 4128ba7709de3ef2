/* What the web console asks of an instance. Each request is a relayed call, which the agent judges like any other. */
import { z } from 'zod';
import { Member } from './access.ts';
import type { Consent } from './admin-lane.ts';
import { MemberOffer } from './agent-asks.ts';
import type { Actor, Entry } from './entry.ts';
import type { OperationReport } from './operations.ts';
import type { LocalRole } from './roles.ts';
import { STATUSES } from './statuses.ts';

/** The relay's method for a request is this, then its name. */
export const CONSOLE_METHOD_PREFIX = 'console/';

const MINUTE_MS = 60_000;

/** How the chart's ranges are divided. */
export const CHART_RANGES = {
  hour: { buckets: 30, bucketMs: 2 * MINUTE_MS },
  day: { buckets: 24, bucketMs: 60 * MINUTE_MS },
  month: { buckets: 30, bucketMs: 24 * 60 * MINUTE_MS },
};

/** A bare date stands for `timeOfDay` in UTC. */
const moment = (timeOfDay: string) =>
  z
    .union([z.iso.datetime({ offset: true }), z.iso.date()])
    .transform((text) => new Date(text.includes('T') ? text : `${text}T${timeOfDay}Z`))
    .optional()
    .describe('An ISO 8601 time, or a date in UTC. Inclusive');

/** Also the input of `activity_list`. */
export const ActivityQuery = z.strictObject({
  actor: z.string().optional().describe("A person's name or id"),
  type: z.string().optional().describe('An entry type such as call.finished, or a prefix such as call'),
  tool: z.string().optional(),
  since: moment('00:00'),
  until: moment('23:59:59.999'),
  limit: z.int().min(1).max(200).default(50),
  cursor: z.string().optional().describe('The nextCursor of the page before'),
});

const Nothing = z.strictObject({});
const Id = z.strictObject({ id: z.string() });
const Access = Member.pick({ role: true, sources: true, expiresAt: true });

const looks = <Params>(role: LocalRole, params: Params) => ({ role, changes: false, params });
const changes = <Params>(role: LocalRole, params: Params) => ({ role, changes: true, params });

/** Where a viewer may ask, everyone but a manager gets only what is their own. */
export const CONSOLE_REQUESTS = {
  overview: looks('viewer', Nothing),
  /** With `byCall`, in place of `type`: each call's first entry alone, with the `status` and `code` that it has now. */
  activity: looks('viewer', ActivityQuery.extend({ byCall: z.boolean().default(false) })),
  chart: looks('viewer', z.strictObject({ range: z.enum(['hour', 'day', 'month']) })),
  operations: looks('viewer', z.strictObject({ status: z.enum(STATUSES).optional(), cursor: z.string().optional() })),
  sources: looks('viewer', Nothing),
  usage: looks('viewer', z.strictObject({ days: z.int().min(1).max(366) })),
  cancel: changes('viewer', Id),
  approvals: looks('manager', Nothing),
  approval: looks('manager', Id),
  approve: changes('manager', Id),
  deny: changes('manager', Id.extend({ reason: z.string().max(500).optional() })),
  people: looks('manager', Nothing),
  changePerson: changes('manager', Id.extend(Access.partial().shape)),
  removePerson: changes('manager', Id),
  invite: changes('manager', MemberOffer),
  withdrawInvitation: changes('manager', Id),
  /** Consents to admin access for so long from now. Zero revokes. */
  consent: changes(
    'manager',
    z.strictObject({
      minutes: z
        .int()
        .min(0)
        .max(7 * 24 * 60),
    }),
  ),
};

export type ConsoleRequestName = keyof typeof CONSOLE_REQUESTS;
export type ConsoleParams<Name extends ConsoleRequestName> = z.input<(typeof CONSOLE_REQUESTS)[Name]['params']>;

export type Person = Omit<Member, 'accountId'>;

/** Only its caller gets the `summary` of its arguments. */
export type ListedOperation = Omit<OperationReport, 'personId'> & { summary?: string | undefined };

export interface AwaitingApproval extends OperationReport {
  expiresAt: string;
  /** The arguments in short, with what looks secret masked. */
  summary: string;
}

export interface SourceView {
  name: string;
  state: 'starting' | 'ready' | 'failing' | 'disabled' | 'left_out';
  /** For a manager, why the config left it out. Why one is failing, `postern tools` says on the instance. */
  detail?: string | undefined;
  /** The commands, to be run on the instance, that store the caller's own credentials for this source. */
  credentials: { name: string; stored: boolean; command: string }[];
  tools: {
    name: string;
    description: string;
    access: 'read' | 'write';
    role: LocalRole;
    policy: 'allow' | 'ask' | 'deny';
    /** Why the caller cannot call it. */
    reason?: string | undefined;
  }[];
}

export interface UsageOfPerson {
  personId: string;
  name: string;
  /** Journalled calls: every write, and reads that were handed off or audited. */
  calls: number;
  providers: {
    provider: string;
    receipts: number;
    inputTokens: number;
    outputTokens: number;
    cost: number;
    currency: string;
  }[];
}

export interface ConsoleResults extends Record<ConsoleRequestName, object> {
  overview: {
    me: Actor;
    agentVersion: string;
    /** Those that the caller may see, without the ones that await approval. */
    openOperations: number;
    /** Only for a manager. */
    managing?: {
      journalSize: number;
      awaitingApproval: number;
      consent: Consent;
      /** The newest few `admin.access` entries. `activity` with the type `admin` has them all. */
      adminAccesses: Entry[];
    };
  };
  /** Newest first. An entry's `data` keeps only who did what and how it ended. */
  activity: { entries: Entry[]; nextCursor?: string | undefined };
  /** Journalled calls by the time they began, oldest first. `unsuccessful` ones count among `calls` too. */
  chart: { bucketMs: number; buckets: { startsAt: number; calls: number; unsuccessful: number }[] };
  /** `open` is empty on later pages and under a filter. `page` is newest first. */
  operations: { open: ListedOperation[]; page: ListedOperation[]; nextCursor?: string | undefined };
  sources: { sources: SourceView[]; problems: string[] };
  usage: { people: UsageOfPerson[] };
  cancel: OperationReport;
  /** Oldest first. */
  approvals: { approvals: AwaitingApproval[] };
  /** Exactly what would run, as indented JSON: the arguments, and any `_meta` or answers that go with them. */
  approval: AwaitingApproval & { argumentsJson: string; alsoSentJson?: string | undefined };
  approve: OperationReport;
  deny: OperationReport;
  people: { people: Person[]; invitations: (MemberOffer & { id: string; linkExpiresAt: number })[]; sources: string[] };
  changePerson: Person;
  removePerson: Person;
  /** The link is shown once. Nothing keeps it. */
  invite: { inviteUrl: string; linkExpiresAt: number };
  withdrawInvitation: { id: string };
  consent: Consent;
}
