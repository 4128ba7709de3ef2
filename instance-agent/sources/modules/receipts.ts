import { Receipt } from '../../usage/receipt.ts';
import { checked } from './checked.ts';
import type { Host } from './host.ts';
import { asAgent, type Scope } from './scope.ts';

/** Charges a receipt to whatever `scope` is working for. Throws if it is malformed. */
export function recordUsage({ ledger }: Host, scope: Scope, receipt: Receipt): Promise<void> {
  const parsed = checked(Receipt, receipt, 'usage receipt');
  return scope.replaysReceipt?.() ? Promise.resolve() : asAgent(() => ledger.record(scope.cause, parsed));
}
