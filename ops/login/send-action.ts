import { checkAction } from '../../contracts/control/action.ts';
import { type ActionName, ACTIONS } from '../../contracts/control/actions.ts';
import { AnyObject } from '../../contracts/any-object.ts';
import type { JsonObject } from '../../contracts/json.ts';
import type { Refusal } from '../../contracts/refusals.ts';
import { type ApiAccess, askApi } from './api-access.ts';
import { cachedVerdict, freshVerdict } from './verdicts.ts';

/**
 * Sends a control action, unless the verdict on the token rules it out. A cached no is put to the gateway again, so
 * that a promotion counts at once, and stands if the gateway is away.
 */
export async function sendAction(
  dir: string,
  access: ApiAccess,
  name: ActionName,
  input: unknown,
): Promise<JsonObject | Refusal> {
  const cached = await cachedVerdict(dir, access);
  const allowed = cached && !checkAction(name, ACTIONS[name], cached);
  const verdict = allowed ? cached : ((await freshVerdict(dir, access)) ?? cached);
  return (verdict && checkAction(name, ACTIONS[name], verdict)) ?? askApi(access, `/${name}`, input ?? {}, AnyObject);
}
