import { LRUCache } from 'lru-cache';
import { isRefusal } from '../../../contracts/refusals.ts';
import type { Admission, Admitted } from '../../auth/admission.ts';
import type { HttpDependencies } from './request.ts';

/** However many clients list or listen, the store is asked for an instance's latest manifest at most this often. */
const LOOK_MS = 200;

type Ports = HttpDependencies['ports'];

/**
 * Makes a `fresh` view catch up with a manifest that was published on another replica. Admission alone would learn of
 * it only when its cache expires, and a change would reach a listening client up to two seconds late.
 */
export function withFreshViews(ports: Ports, admission: Admission): Ports {
  const looks = new LRUCache<string, Promise<void>>({
    max: 20_000,
    ttl: LOOK_MS,
    memoMethod: (instanceId) => admission.refresh(instanceId),
  });

  async function catchUp(admitted: Admitted): Promise<void> {
    await looks.memo(admitted.instance.id);
    const now = await admission.admit(admitted, admitted.instance.name);
    if (!isRefusal(now)) admitted.listed = now.listed;
  }

  return {
    open(admitted, ...rest) {
      const port = ports.open(admitted, ...rest);
      return {
        call: (request, onEvent) => port.call(request, onEvent),
        async view(freshness) {
          // While the store is down, the last view stands.
          if (freshness) await catchUp(admitted).catch(() => {});
          return port.view();
        },
      };
    },
  };
}
