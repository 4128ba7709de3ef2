import { statSync } from 'node:fs';
import { join } from 'node:path';
import { DATA_FILES } from '../contracts/data-files.ts';
import { Journal } from '../journal/journal.ts';
import { CredentialStore } from './credentials/store.ts';
import { adminAccessProjection } from './diagnosis/projection.ts';
import { Notes } from './notes.ts';
import { operationsProjection } from './operations/projection.ts';
import { OperationStore } from './operations/store.ts';
import { Invitations } from './people/invitations.ts';
import { People } from './people/people.ts';
import { peopleProjection } from './people/projection.ts';
import { recordProjection } from './record/projection.ts';
import { RecordStore } from './record/store.ts';
import { MIGRATIONS } from './schema.ts';
import { stepsProjection } from './sources/modules/step-log.ts';
import { usageProjection } from './usage/projection.ts';
import { takeWriterLock } from './writer-lock.ts';

export const PROJECTIONS = [
  peopleProjection,
  operationsProjection,
  recordProjection,
  stepsProjection,
  usageProjection,
  adminAccessProjection,
];

/** An instance's data folder, open for writing. */
export interface Instance {
  dir: string;
  journal: Journal;
  people: People;
  invitations: Invitations;
  credentials: CredentialStore;
  operations: OperationStore;
  record: RecordStore;
  notes: Notes;
  close(): void;
}

/** Stays the same through restarts and renames, and differs in a copy of the folder. */
export function folderMark(dir: string): string {
  return String(statSync(join(dir, DATA_FILES.instance), { bigint: true }).ino);
}

/** Opens the folder as its one writer. Returns nothing if another process still is after `waitMs`. */
export function openInstance(dir: string, waitMs = 0): Instance | undefined {
  const lock = takeWriterLock(dir, waitMs);
  if (!lock) return undefined;
  try {
    const journal = Journal.open(join(dir, DATA_FILES.instance), { migrations: MIGRATIONS, projections: PROJECTIONS });
    const close = (): void => {
      journal.close();
      lock.release();
    };
    const people = new People(journal);
    return {
      dir,
      journal,
      people,
      invitations: new Invitations(journal, people),
      credentials: new CredentialStore(journal),
      operations: new OperationStore(journal),
      record: new RecordStore(journal),
      notes: new Notes(journal),
      close,
    };
  } catch (error) {
    lock.release();
    throw error;
  }
}
