import { metricsToken } from '../../gateway/metrics/token.ts';
import { print } from '../cli/output.ts';
import { type StoreOptions, withStore } from './gateway-store.ts';

export function printMetricsToken(options: StoreOptions): Promise<void> {
  return withStore(options, async (store) => {
    const token = await metricsToken(store);
    print(options, { token }, token);
  });
}
