import { Failure } from '../../contracts/failure.ts';
import { describeKeys, GATEWAY_KEY_PURPOSES, type KeyPurpose, type Keys } from '../../gateway/store/keys.ts';
import type { CommonOptions } from '../cli/command.ts';
import { printTable, timeOrNever } from '../cli/output.ts';
import { dataFolder } from './data-folder.ts';
import { readGatewayConfig } from './gateway-config.ts';
import { type StoreOptions, withStore } from './gateway-store.ts';

/** What these commands need of a gateway's keys or a separate broker's. */
type KeyStore = Pick<Keys, 'list' | 'rotate'>;

export async function printKeys(
  keys: KeyStore,
  purposes: readonly KeyPurpose[],
  options: CommonOptions,
): Promise<void> {
  printTable(
    options,
    await describeKeys(keys, purposes),
    {
      PURPOSE: ({ purpose }) => purpose,
      STATE: ({ state }) => state,
      'SIGNS FROM': ({ signsFrom }) => timeOrNever(signsFrom),
      'VERIFIES UNTIL': ({ verifiesUntil }) => (verifiesUntil === null ? '' : timeOrNever(verifiesUntil)),
      KID: ({ kid }) => kid,
    },
    'There are no keys yet. The first start makes them.',
  );
}

export async function rotateKeys(
  keys: KeyStore,
  purposes: readonly KeyPurpose[],
  options: CommonOptions & { compromised?: true },
): Promise<void> {
  for (const purpose of purposes) await keys.rotate(purpose, options);
  await printKeys(keys, purposes, options);
}

export function listGatewayKeys(options: StoreOptions): Promise<void> {
  return withStore(options, ({ keys }) => printKeys(keys, purposesHere(options), options));
}

export function rotateGatewayKeys(options: StoreOptions & { compromised?: true; purpose?: KeyPurpose }): Promise<void> {
  return withStore(options, ({ keys }) => rotateKeys(keys, purposesHere(options), options));
}

/** A separate broker holds the access-token keys, and nobody may think that a command here has retired them. */
function purposesHere(options: StoreOptions & { purpose?: KeyPurpose }): readonly KeyPurpose[] {
  const { purpose } = options;
  const { broker } = readGatewayConfig(dataFolder(options)).config;
  if (!broker || purpose === 'assertion') return purpose ? [purpose] : GATEWAY_KEY_PURPOSES;
  const elsewhere = `The access-token keys are held by the broker at ${broker.url}. Use "postern broker keys" there.`;
  if (purpose) throw new Failure(elsewhere);
  process.stderr.write(`postern: ${elsewhere}\n`);
  return ['assertion'];
}
