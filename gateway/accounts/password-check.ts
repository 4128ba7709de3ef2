import { networkOf } from '../auth/throttle.ts';
import type { Allowance } from '../store/attempts.ts';
import { type Director, normalLogin } from '../store/directors.ts';
import type { GatewayStore } from '../store/store.ts';
import type { Decline } from './answers.ts';
import type { Passwords } from './passwords.ts';

const PER_ADDRESS = { burst: 30, everyMs: 10_000 };
/** Smaller and slower than the next, so a stranger at one address shuts out only that address. */
const PER_LOGIN_AND_ADDRESS = { burst: 5, everyMs: 60_000 };
const PER_LOGIN = { burst: 20, everyMs: 30_000 };

/** For this long after a sign-in, guesses from elsewhere cannot keep the person out at that address. */
const FAMILIAR_MS = 90 * 86_400_000;

/** Nothing here depends on whether the login exists, until the password has proved right. */
export async function checkPassword(
  { attempts, directors }: GatewayStore,
  passwords: Passwords,
  attempt: { login: string; password: string; address: string },
): Promise<Director | Decline> {
  const [login, network] = [normalLogin(attempt.login), networkOf(attempt.address)];
  const pair = JSON.stringify([login, network]);
  const allowances: Allowance[] = [
    { key: `address ${network}`, ...PER_ADDRESS },
    { key: `pair ${pair}`, ...PER_LOGIN_AND_ADDRESS },
    ...((await attempts.remembers(`familiar ${pair}`)) ? [] : [{ key: `login ${login}`, ...PER_LOGIN }]),
  ];
  for (const allowance of allowances) if (!(await attempts.take(allowance))) return 'too_many_attempts';
  const giveBack = () => Promise.all(allowances.map((allowance) => attempts.giveBack(allowance)));

  // The account is read before its hash, so an old password never yields the generation that follows a reset.
  const director = await directors.byLogin(login);
  const hash = await directors.passwordHash(director?.id ?? '');
  if (passwords.busy) return giveBack().then(() => 'busy');
  if (!(await passwords.verify(attempt.password, hash)) || !director || director.disabled) return 'wrong_password';
  await giveBack();
  await attempts.remember(`familiar ${pair}`, FAMILIAR_MS);
  return director;
}
