/* The package's public entry. It has only types: a module is handed the kit, so it imports nothing at run time. */
export type { Actor } from '../contracts/entry.ts';
export type { Applied, RecordAction, RecordDocument } from '../contracts/record.ts';
export type {
  ContentBlock,
  Kit,
  Module,
  ModuleTool,
  MutationContext,
  OperationContext,
  QueryContext,
  RecordReader,
} from '../instance-agent/sources/modules/kit.ts';
export type { Receipt } from '../instance-agent/usage/receipt.ts';
