/* The package's public entry. A module is handed the kit, so it needs only types from here. An API needs the verifier. */
export {
  ACTOR_HEADER,
  type ActorRequest,
  type ActorVerifierOptions,
  createActorVerifier,
} from '../contracts/actor-assertion.ts';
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
