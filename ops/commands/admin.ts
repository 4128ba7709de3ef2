import { commandInstance } from '../../instance-agent/owner/client.ts';
import type { CommandResult } from '../../instance-agent/owner/commands.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print } from '../cli/output.ts';
import { instanceFolder } from './data-folder.ts';

const CAVEATS = {
  ask: [],
  diagnose: ['"adminAccess" is "diagnose", so admins need no grant. Set it to "ask" for grants to count.'],
  off: ['"adminAccess" is "off", so admins are refused whatever is granted. Set it to "ask" for grants to count.'],
  stopped: ['The agent is stopped, so the gateway learns of this when it next starts.'],
};

function report(options: CommonOptions, consent: CommandResult<'admin.grant'>): void {
  const line = consent.until ? `Admin access is granted until ${consent.until}.` : 'The grant is revoked.';
  print(options, consent, line, ...CAVEATS[consent.adminAccess ?? 'stopped']);
}

export async function grantAccess(options: CommonOptions & { for: number }): Promise<void> {
  report(options, await commandInstance(instanceFolder(options), 'admin.grant', { forMs: options.for }));
}

export async function revokeAccess(options: CommonOptions): Promise<void> {
  report(options, await commandInstance(instanceFolder(options), 'admin.revoke', {}));
}
