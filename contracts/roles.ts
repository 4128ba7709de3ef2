/** What a person may do on one instance, weakest first. */
export const LOCAL_ROLES = ['viewer', 'editor', 'manager'] as const;
export type LocalRole = (typeof LOCAL_ROLES)[number];

/** What a Director may do on the gateway, weakest first. It grants nothing on an instance. */
export const PLATFORM_ROLES = ['director', 'admin', 'owner'] as const;
export type PlatformRole = (typeof PLATFORM_ROLES)[number];

export function hasLocalRole(held: LocalRole, needed: LocalRole): boolean {
  return LOCAL_ROLES.indexOf(held) >= LOCAL_ROLES.indexOf(needed);
}

export function hasPlatformRole(held: PlatformRole, needed: PlatformRole): boolean {
  return PLATFORM_ROLES.indexOf(held) >= PLATFORM_ROLES.indexOf(needed);
}

export function weakerRole(one: LocalRole, other: LocalRole): LocalRole {
  return hasLocalRole(one, other) ? other : one;
}
