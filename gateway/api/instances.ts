import type { InstanceRequest } from '../../contracts/api.ts';
import { Failure } from '../../contracts/failure.ts';
import { type Refusal, refuse } from '../../contracts/refusals.ts';
import type { Principal } from '../auth/bearers.ts';
import type { Instances } from '../store/instances.ts';

/** The code of a join link for an instance that the caller owns: a new one, or on request one that they have. */
export async function offerJoin(
  instances: Instances,
  { director, grant }: Principal,
  { name, rejoin }: InstanceRequest,
  joinLinkMs: number,
): Promise<string | Refusal> {
  // A join link gives a whole instance away, which is more than a token for one instance was made for.
  if (grant.instanceId !== null) return refuse('insufficient_scope', 'This needs "manage" for no one instance.');
  const existing = await instances.byName(name);
  const owned = existing?.ownerId === director.id ? existing : undefined;
  if (rejoin) {
    return owned ? instances.rejoin(owned.id, joinLinkMs) : refuse('not_the_owner', `You own no instance "${name}".`);
  }
  if (existing) {
    return refuse('name_taken', owned ? `You already own an instance "${name}".` : `The name "${name}" is not free.`);
  }
  try {
    return (await instances.add({ name, ownerId: director.id, joinLinkMs })).joinCode;
  } catch (error) {
    if (error instanceof Failure) return refuse('instance_not_made', error.message);
    throw error;
  }
}
