/* The journal's terms, as a person would say them. */
import type { Entry, Via } from '../../../../contracts/entry.ts';

const DEEDS: Record<string, string> = {
  'admin.access': 'Asked for a diagnosis',
  'admin.consent': 'Changed the consent to admin access',
  'approval.denied': 'Denied',
  'approval.expired': 'Stopped waiting for approval of',
  'approval.granted': 'Approved',
  'call.cancel_requested': 'Asked to cancel',
  'call.dispatched': 'Began to run',
  'call.finished': 'Finished',
  'call.refused': 'Was refused',
  'call.repeated': 'Repeated a call of',
  'call.resolved': 'Settled the outcome of',
  'call.resumed': 'Resumed',
  'call.started': 'Called',
  'catalogue.changed': 'Noticed a change of tools',
  'credential.removed': 'Removed the credential',
  'credential.set': 'Stored the credential',
  'domain.created': 'Created a domain',
  'exchange.offered': 'Offered documents to another instance',
  'exchange.sent': 'Sent documents to another instance',
  'instance.joined': 'Joined the gateway as',
  'instance.restored': 'Restored a backup',
  'person.added': 'Added',
  'person.changed': 'Changed the access of',
  'person.invitation_ended': 'Closed the invitation of',
  'person.invited': 'Invited',
  'person.registry_repaired': 'Repaired the list of people',
  'person.removed': 'Removed',
  'record.deleted': 'Deleted a document',
  'record.patched': 'Changed a document',
  'record.put': 'Wrote a document',
  'record.restored': 'Restored a document',
  'step.committed': 'Completed the step',
  'step.started': 'Began the step',
  'usage.recorded': 'Recorded usage',
  'webhook.failed': 'Could not reach the webhook',
  'webhook.sent': 'Told the webhook',
  'witness.reset': 'Noted a reset of the witness',
};

export const WAYS: Record<Via['kind'], string> = {
  remote: 'Remote client',
  stdio: 'Local client',
  console: 'Web console',
  cli: 'Command line',
  admin: 'Admin lane',
  agent: 'The agent',
};

export function deedOf({ type }: Entry): string {
  return DEEDS[type] ?? type;
}

/** Empty unless the entry has text under this name. */
export function fieldOf({ data }: Entry, name: string): string {
  const value = data[name];
  return typeof value === 'string' ? value : '';
}

export function capitalized(term: string): string {
  return term.charAt(0).toUpperCase() + term.slice(1).replaceAll('_', ' ');
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString()} ${count === 1 ? one : many}`;
}
