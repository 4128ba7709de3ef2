import type { RecordAction } from '../../../contracts/record.ts';
import { type Instance, openInstance } from '../../../instance-agent/instance.ts';
import { onCleanUp, tempFolder } from '../../harness/scratch.ts';
import { ada } from '../../journal/sample.ts';

export const author = { actor: ada, via: { kind: 'cli' } } as const;

export function newInstance(): Instance {
  const instance = openInstance(tempFolder());
  if (!instance) throw new Error('A new folder is already locked.');
  onCleanUp(() => instance.close());
  return instance;
}

/** In one commit, creating domains as needed. */
export function applyAll({ journal, record }: Instance, actions: readonly RecordAction[]) {
  return journal.commit((tx) => actions.map((action) => record.apply(tx, author, action, { createDomain: true })));
}
