/* What the two kinds of invitation share. */
import type { Identity } from '../../contracts/directory.ts';
import { actorOf, type Director } from './directors.ts';
import { Identities } from './identities.ts';
import type { Sql } from './schema.ts';

export type DeadLink = 'invitation_unknown' | 'invitation_used' | 'invitation_expired';
export type Obstacle = DeadLink | 'identity_taken' | 'username_taken' | 'already_member';

/** How an account will sign in. */
export type WayIn = { passwordHash: string } | { identity: Identity };

/** Thrown inside `redeeming`, to undo everything. */
export class Obstructed extends Error {
  readonly obstacle: Obstacle;

  constructor(obstacle: Obstacle) {
    super(obstacle);
    this.obstacle = obstacle;
  }
}

/** All or nothing, so that a link is spent only by a redemption that succeeds. */
export async function redeeming<Result>(
  sql: Sql,
  work: (transaction: Sql) => Promise<Result>,
): Promise<Result | Obstacle> {
  try {
    return await sql.transaction().execute(work);
  } catch (error) {
    if (error instanceof Obstructed) return error.obstacle;
    throw error;
  }
}

/** Either way, an earlier password stops working. */
export async function setWayIn(transaction: Sql, director: Director, way: WayIn): Promise<void> {
  const directorId = director.id;
  const passwordHash = 'passwordHash' in way ? way.passwordHash : null;
  await transaction.updateTable('directors').set({ passwordHash }).where('id', '=', directorId).execute();
  if (
    'identity' in way &&
    !(await new Identities(transaction, actorOf(director, 'browser')).link(directorId, way.identity))
  ) {
    throw new Obstructed('identity_taken');
  }
}
