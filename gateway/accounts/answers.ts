/* What the directory says: an account, or why not. */
import type { Account } from '../../contracts/directory.ts';
import { type Director, handleOf } from '../store/directors.ts';
import { PASSWORD_LENGTH } from './passwords.ts';

const ANOTHER = 'Ask whoever sent it for another.';

const DECLINES = {
  wrong_password: 'The login or the password is wrong. If you have forgotten yours, ask the operator for a new link.',
  too_many_attempts: 'There have been too many attempts. Wait a minute, then try again.',
  busy: 'Many people are signing in at once. Try again in a moment.',
  passwords_off: 'This gateway takes no passwords. Sign in through your organisation.',
  password_length: `Choose a password of ${PASSWORD_LENGTH.min} to ${PASSWORD_LENGTH.max} characters. A few unrelated words work well.`,
  username_invalid: 'Choose a username of 2 to 32 letters, digits, dots and hyphens. It cannot be an email address.',
  username_taken: 'That username is taken. Choose another, or sign in if it is yours.',
  username_needed: 'You have no account here yet. Choose a username to make one.',
  account_needed: 'This invitation cannot make an account. Sign in, or ask the operator for one.',
  account_unavailable: 'That account cannot sign in. Ask the operator.',
  identity_taken: 'That sign-in already belongs to another account. Use another, or ask the operator to unlink it.',
  already_member: 'You are already listed on this instance, and a link cannot change your access. Its owner can.',
  wrong_invitation: 'This invitation cannot be used that way. Open the link again.',
  invitation_unknown: `This invitation is unknown or was withdrawn. Check that the link was copied whole. ${ANOTHER}`,
  invitation_used: `This invitation has been used. If that was you, sign in. ${ANOTHER}`,
  invitation_expired: `This invitation has expired. ${ANOTHER}`,
};
export type Decline = keyof typeof DECLINES;

export function decline(declined: Decline): { declined: Decline; message: string } {
  return { declined, message: DECLINES[declined] };
}

export function accountOf(director: Director | undefined): Account | null {
  if (!director || director.disabled) return null;
  const { id, name, generation, acceptedPolicy } = director;
  return { id, name, login: handleOf(director), generation, acceptedPolicy };
}

export function signedIn(outcome: Director | Decline) {
  if (typeof outcome === 'string') return decline(outcome);
  const account = accountOf(outcome);
  return account ? { account } : decline('account_unavailable');
}
