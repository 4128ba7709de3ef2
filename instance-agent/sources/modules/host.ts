import type { Logger } from 'pino';
import type { Limits } from '../../../contracts/limits.ts';
import type { Instance } from '../../instance.ts';
import type { Ledger } from '../../usage/ledger.ts';
import type { StepLog } from './step-log.ts';

/** What the tools of one module run on. */
export interface Host {
  /** The module's name in the config. */
  module: string;
  instance: Instance;
  stepLog: StepLog;
  ledger: Ledger;
  limits: Limits;
  log: Logger;
}
