import { stringifyExact } from '../../contracts/exact-json.ts';
import type { Status } from '../../contracts/statuses.ts';
import type { OperationReport } from '../../contracts/operations.ts';
import { commandInstance } from '../../instance-agent/owner/client.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print, printTable } from '../cli/output.ts';
import { instanceFolder } from './data-folder.ts';

function standing({ status, progress }: OperationReport): string {
  return progress ? `${status} ${[progress.progress, progress.total ?? []].flat().join('/')}` : status;
}

export function printReport(options: CommonOptions, report: OperationReport): void {
  print(options, report, [`${report.operationId}: ${standing(report)}.`, report.reason].filter(Boolean).join(' '));
}

export async function listOperations(options: CommonOptions & { status?: Status; limit: number }): Promise<void> {
  const { status, limit } = options;
  printTable(
    options,
    await commandInstance(instanceFolder(options), 'op.list', { status, limit }),
    {
      ID: ({ operationId }) => operationId,
      STARTED: ({ startedAt }) => startedAt,
      WHO: ({ actor }) => actor?.name ?? '',
      TOOL: ({ tool }) => tool ?? '',
      STATUS: standing,
      SUMMARY: ({ summary }) => summary ?? '',
    },
    `There are no ${status ? `${status} ` : ''}operations.`,
  );
}

export async function showOperation(id: string, options: CommonOptions): Promise<void> {
  const shown = await commandInstance(instanceFolder(options), 'op.show', { id });
  print(options, shown, ...stringifyExact(shown, 2).split('\n'));
}

export async function cancelOperation(id: string, options: CommonOptions): Promise<void> {
  printReport(options, await commandInstance(instanceFolder(options), 'op.cancel', { id }));
}

export async function resolveOperation(
  id: string,
  options: CommonOptions & { status: 'succeeded' | 'failed'; note?: string },
): Promise<void> {
  const { status, note } = options;
  printReport(options, await commandInstance(instanceFolder(options), 'op.resolve', { id, status, note }));
}

export async function approveOperation(id: string, options: CommonOptions): Promise<void> {
  printReport(options, await commandInstance(instanceFolder(options), 'op.approve', { id }));
}

export async function denyOperation(id: string, options: CommonOptions & { reason?: string }): Promise<void> {
  printReport(options, await commandInstance(instanceFolder(options), 'op.deny', { id, reason: options.reason }));
}
