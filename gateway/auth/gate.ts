import { isRefusal, type Refusal } from '../../contracts/refusals.ts';
import type { Admission, Admitted } from './admission.ts';
import type { Bearers, Principal } from './bearers.ts';

/** A busy caller is judged anew this often. With the store's answers at most a second old, a change bites within 2 s. */
export const VERDICT_MS = 200;

/** A caller at `/mcp` who has reached no instance, and is let in for the control actions alone. */
interface Unplaced extends Principal {
  instance?: undefined;
  reason: Refusal;
}

export type Entrant = Admitted | Unplaced;

/** What a caller's sessions and streams belong to: their instance, or without one their own account. */
export function placeOf({ instance, director }: Entrant): string {
  return (instance ?? director).id;
}

function mayEnterUnplaced({ grant }: Principal, name: string | undefined): boolean {
  const controls = grant.scopes.includes('manage') || grant.scopes.includes('diagnose');
  return controls && name === undefined && grant.instanceId === null;
}

/** The whole check of a request: who holds the token, and whether they may reach the instance. */
export class Gate {
  readonly #bearers: Bearers;
  readonly #admission: Admission;
  /** Only admissions, and only for a moment, so it holds no more than the callers of that moment. */
  readonly #passed = new Map<string, { name: string | undefined; admitted: Entrant }>();

  constructor(bearers: Bearers, admission: Admission) {
    this.#bearers = bearers;
    this.#admission = admission;
    admission.onRefresh = () => this.#passed.clear();
  }

  /** The verdict on a caller who was admitted a moment ago, without waiting. */
  recall(authorization: string | undefined, name: string | undefined): Entrant | undefined {
    const passed = this.#passed.get(authorization ?? '');
    return passed?.name === name ? passed?.admitted : undefined;
  }

  /**
   * Checks the caller of a response that is still open, and brings `admitted` up to date. An access token runs out
   * every hour and is then refreshed, so that alone does not end a call: its grant has to stand.
   */
  async renew(
    authorization: string | undefined,
    name: string | undefined,
    admitted: Entrant,
  ): Promise<Refusal | undefined> {
    const principal = await this.#bearers.identify(authorization, { kind: 'mcp', instance: name }, 'allow lapsed');
    const now =
      isRefusal(principal) || !admitted.instance
        ? principal
        : await this.#admission.admit(principal, admitted.instance.name);
    if (isRefusal(now)) return now;
    Object.assign(admitted, now);
    return undefined;
  }

  /** `limit` may turn a verified caller away before anything is looked up for them. */
  async check(
    authorization: string | undefined,
    name: string | undefined,
    limit: (principal: Principal) => Refusal | undefined,
  ): Promise<Entrant | Refusal> {
    const principal = await this.#bearers.identify(authorization, { kind: 'mcp', instance: name });
    if (isRefusal(principal)) return principal;
    const admitted = limit(principal) ?? (await this.#place(principal, name));
    if (isRefusal(admitted)) return admitted;
    if (this.#passed.size === 0) setTimeout(() => this.#passed.clear(), VERDICT_MS).unref();
    this.#passed.set(authorization ?? '', { name, admitted });
    return admitted;
  }

  async #place(principal: Principal, name: string | undefined): Promise<Entrant | Refusal> {
    const verdict = await this.#admission.admit(principal, name);
    return isRefusal(verdict) && mayEnterUnplaced(principal, name) ? { ...principal, reason: verdict } : verdict;
  }
}
