import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigText } from '../../contracts/config-text.ts';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { GatewayConfig } from '../../contracts/gateway-config.ts';
import { DEFAULT_LIMITS, type Limits } from '../../contracts/limits.ts';

/** The settings of the gateway in `dir`, and its limits with the defaults filled in. */
export function readGatewayConfig(dir: string): { config: GatewayConfig; limits: Limits } {
  const file = join(dir, DATA_FILES.gatewayConfig);
  const config = existsSync(file)
    ? new ConfigText(file, readFileSync(file)).check(GatewayConfig)
    : GatewayConfig.parse({});
  return { config, limits: { ...DEFAULT_LIMITS, ...config.limits } };
}
