import type { Verdict } from '../../contracts/api.ts';
import { describeError } from '../../contracts/failure.ts';
import { refuse } from '../../contracts/refusals.ts';
import { within } from '../../contracts/waiting.ts';
import type { ActionPort } from '../../gateway/mcp/action-tools.ts';
import { type ApiAccess, apiAccess } from './api-access.ts';
import { sendAction } from './send-action.ts';
import { cachedVerdict, freshVerdict } from './verdicts.ts';

/** The list of tools follows a sign-in or a change of role within this time. */
const LOOK_MS = 30_000;

/** stdio works without the gateway, so its start waits only this long for a verdict. */
const START_MS = 1000;

export interface Lowering {
  /** The account that `--as` names. */
  as: string | undefined;
  /** `--role` asks for less than a manager has. */
  roleCapped: boolean;
}

/** The control actions of a stdio connection. They run as whoever ran `postern login` in `dir`, or not at all. */
export async function loginActions(dir: string, { as, roleCapped }: Lowering): Promise<ActionPort> {
  if (roleCapped) {
    const refusal = refuse('login_required', 'A connection that --role lowers does not act on the platform.');
    return { standing: () => undefined, run: () => Promise.resolve(refusal) };
  }
  let verdict: Verdict | undefined;
  const isOwn = (): boolean => as === undefined || as === verdict?.accountId;

  async function look(): Promise<void> {
    const access = await apiAccess({ dir }).catch(() => undefined);
    verdict = access && ((await cachedVerdict(dir, access)) ?? verdict);
    if (access) verdict = (await freshVerdict(dir, access)) ?? verdict;
  }
  await within(START_MS, look());
  setInterval(() => void look(), LOOK_MS).unref();

  return {
    standing: () => (isOwn() ? verdict : undefined),
    async run(name, input) {
      let access: ApiAccess;
      try {
        access = await apiAccess({ dir });
      } catch (error) {
        return refuse('login_required', describeError(error));
      }
      // Whose sign-in this is now is for the gateway to say, not the cache.
      if (as !== undefined && as !== (await freshVerdict(dir, access))?.accountId) {
        return refuse('login_required', 'The gateway has not confirmed that --as names the person who signed in.');
      }
      return sendAction(dir, access, name, input);
    },
  };
}
