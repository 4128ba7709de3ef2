/* Who may call what, written out by hand. Nothing here may come from the product's own tables. */

export const PLATFORM = ['director', 'admin', 'owner'] as const;

/** A `viewer` has been granted the record by name, and a `bare viewer` nothing. An `outsider` is not in People. */
export const LOCAL = ['outsider', 'bare viewer', 'viewer', 'editor', 'manager'] as const;

/** The scopes of each token tried. The last is also tried as a token for the one instance. */
export const SCOPES = [
  'read',
  'write',
  'read:records',
  'write:records',
  'write:other',
  'manage',
  'diagnose',
  'manage read',
  'manage write diagnose',
] as const;

export interface Row {
  platform: readonly (typeof PLATFORM)[number][];
  local: readonly (typeof LOCAL)[number][];
  scopes: readonly (typeof SCOPES)[number][];
  /** A token for one instance is refused. */
  unboundOnly?: true;
  /** It is no tool, and is called over HTTP. */
  httpOnly?: true;
  /** It is listed to some who are then refused, since that depends on the arguments. */
  listedWidely?: true;
  /** An instance runs few of these at once. */
  oneAtATime?: true;
  /** It holds once the gateway has witnessed the People, some seconds after they were added. */
  eventually?: true;
  /** `unique` differs in each call. `offer` is an open offer to the caller. */
  args?: (values: { unique: string; offer: string }) => object;
  /** The refusal that an allowed caller gets for those arguments, if they do not succeed. */
  answer?: string;
}

export const INSTANCE = 'lab';
export const BYSTANDER = 'bystander@example.com';

const ANYONE = { platform: PLATFORM, local: LOCAL, scopes: SCOPES };
const MEMBERS = { ...ANYONE, local: ['bare viewer', 'viewer', 'editor', 'manager'] } satisfies Row;
const READERS = {
  platform: PLATFORM,
  local: ['viewer', 'editor', 'manager'],
  scopes: ['read', 'write', 'read:records', 'write:records', 'manage read', 'manage write diagnose'],
} satisfies Row;
const WRITERS = {
  platform: PLATFORM,
  local: ['editor', 'manager'],
  scopes: ['write', 'write:records', 'manage write diagnose'],
} satisfies Row;
const ACCOUNTS = { ...ANYONE, scopes: ['manage', 'manage read', 'manage write diagnose'] } satisfies Row;
const MANAGERS = { ...ACCOUNTS, local: ['manager'] } satisfies Row;
const ADMINS = { ...ACCOUNTS, platform: ['admin', 'owner'], unboundOnly: true } satisfies Row;
const LANE = { ...ADMINS, scopes: ['diagnose', 'manage write diagnose'] } satisfies Row;

const domain = 'notes';
const seed = () => ({ domain, key: 'seed' });
const absent = { domain, key: 'absent' };
const fresh = ({ unique }: { unique: string }) => ({ domain, key: unique, value: 1 });
const bystander = () => ({ director: BYSTANDER });
const noOperation = { args: () => ({ operationId: 'op_none' }), answer: 'operation_unknown' };
const noSweep = { ...LANE, args: () => ({ id: 'swp_none' }), answer: 'not_possible' };

export const TABLE: Record<string, Row> = {
  whoami: MEMBERS,
  activity_list: { ...MEMBERS, args: () => ({ limit: 1 }) },
  op_list: { ...MEMBERS, args: () => ({ limit: 1 }) },
  op_status: { ...MEMBERS, ...noOperation },
  op_cancel: { ...MEMBERS, ...noOperation },

  tool_search: { ...MEMBERS, listedWidely: true, args: () => ({ query: 'echo' }) },
  tool_describe: { ...MEMBERS, listedWidely: true, args: () => ({ name: 'whoami_not' }), answer: 'unknown_tool' },
  tool_read: { ...READERS, listedWidely: true, args: () => ({ name: 'record_get', arguments: seed() }) },
  tool_write: { ...WRITERS, listedWidely: true, args: (values) => ({ name: 'record_put', arguments: fresh(values) }) },

  domain_list: READERS,
  domain_focus: READERS,
  domain_create: { ...WRITERS, args: ({ unique }) => ({ domain: unique }) },
  record_get: { ...READERS, args: seed },
  record_list: { ...READERS, args: () => ({ domain }) },
  record_search: { ...READERS, args: () => ({ domain, query: 'seed' }) },
  record_history: { ...READERS, args: seed },
  record_put: { ...WRITERS, args: fresh },
  record_patch: { ...WRITERS, args: () => ({ ...absent, patch: {} }), answer: 'document_unknown' },
  record_delete: { ...WRITERS, args: () => absent, answer: 'document_unknown' },
  record_restore: { ...WRITERS, args: () => ({ ...absent, revision: 1 }), answer: 'revision_unknown' },

  people_list: MANAGERS,
  people_set_role: { ...MANAGERS, args: () => ({ id: 'nobody', role: 'viewer' }), answer: 'invalid_arguments' },

  account_show: ACCOUNTS,
  account_instances: ACCOUNTS,
  account_tokens: ACCOUNTS,
  account_clients: ACCOUNTS,
  account_revoke: { ...ACCOUNTS, args: () => ({ id: 'tok_none' }), answer: 'token_unknown' },
  account_join_link: {
    ...ACCOUNTS,
    unboundOnly: true,
    httpOnly: true,
    args: () => ({ name: INSTANCE }),
    answer: 'name_taken',
  },

  exchange_list: ACCOUNTS,
  exchange_withdraw: { ...ACCOUNTS, args: ({ offer }) => ({ offer }), answer: 'offer_unknown' },
  exchange_offer: {
    ...MANAGERS,
    scopes: ['manage read', 'manage write diagnose'],
    listedWidely: true,
    args: () => ({ domain, to: BYSTANDER, instance: INSTANCE }),
  },
  exchange_import: {
    ...WRITERS,
    scopes: ['manage write diagnose'],
    oneAtATime: true,
    listedWidely: true,
    args: ({ offer, unique }) => ({ offer, instance: INSTANCE, domain: unique }),
  },

  platform_directors: ADMINS,
  platform_add_director: { ...ADMINS, args: ({ unique }) => ({ email: `${unique}@example.com`, name: 'New' }) },
  platform_enable: { ...ADMINS, args: bystander },
  platform_invite: { ...ADMINS, httpOnly: true, args: bystander },
  platform_sign_out: { ...ADMINS, args: bystander },
  platform_set_role: { ...ADMINS, args: () => ({ ...bystander(), role: 'director' }) },
  platform_entitle: { ...ADMINS, args: () => ({ ...bystander(), maxInstances: 1 }) },
  platform_disable: { ...ADMINS, args: bystander },
  platform_keys: ADMINS,
  platform_rotate_keys: { ...ADMINS, platform: ['owner'], args: () => ({ purpose: 'access' }) },
  platform_audit: { ...ADMINS, args: () => ({ limit: 1 }) },

  fleet_list: LANE,
  fleet_diagnose: { ...LANE, args: () => ({ instance: INSTANCE, reason: 'Checking who may' }) },
  fleet_sweep: { ...LANE, args: () => ({ reason: 'Checking who may', deadline: '30d' }), answer: 'invalid_arguments' },
  fleet_sweeps: LANE,
  fleet_sweep_resume: noSweep,
  fleet_sweep_status: noSweep,
  fleet_sweep_results: noSweep,
  fleet_sweep_cancel: noSweep,

  witness_reset: {
    ...MANAGERS,
    httpOnly: true,
    eventually: true,
    args: () => ({ instance: INSTANCE, reason: 'Checking who may' }),
    answer: 'no_fork',
  },
};
