import { join } from 'node:path';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { describeError } from '../../contracts/failure.ts';
import type { Fork, Gap, Testimony } from '../../contracts/witness.ts';
import { JournalReader } from '../../journal/reader.ts';
import { type Damage, type OnProgress, verifyJournal } from '../../journal/verify.ts';
import { Credentials } from '../../relay/agent/credentials.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import { PROJECTIONS } from '../instance.ts';
import { askDirectly } from '../link/ask.ts';
import { readEnrolment } from '../link/enrolment.ts';
import { MIGRATIONS } from '../schema.ts';
import { gapsBesides, journalledGaps } from './gaps.ts';

export type WitnessReport =
  | { reached: false; why: string }
  | { reached: true; gateway: string; instance: string; witnessed: number; at: number | null; fork: Fork | null };

/** `unwitnessed` counts the entries, at the end, that only this machine vouches for. */
export type Verification = ({ ok: true; entries: number; root: string; unwitnessed: number } | Damage) & {
  witness: WitnessReport;
  gaps: Gap[];
};

/** Checks an instance's journal against its own hashes, the tables derived from it, and the gateway's checkpoints. */
export async function verifyInstance(dir: string, onProgress?: OnProgress): Promise<Verification> {
  // Asked before the file is read, so that a running agent cannot have a checkpoint ahead of what is read.
  const { witness, checkpoints, gaps: witnessedGaps } = await hearWitness(dir);
  const file = join(dir, DATA_FILES.instance);
  const derivation = { migrations: MIGRATIONS, projections: PROJECTIONS };
  const verdict = verifyJournal(file, { checkpoints, derivation, onProgress });
  const own = verdict.ok ? readGaps(file) : [];
  const gaps = [...witnessedGaps, ...gapsBesides(witnessedGaps, own)];
  if (!verdict.ok) return { ...verdict, witness, gaps };
  const unwitnessed = verdict.size - (checkpoints.at(-1)?.size ?? 0);
  return { ok: true, entries: verdict.size, root: verdict.root.toString('hex'), unwitnessed, witness, gaps };
}

async function hearWitness(dir: string): Promise<{ witness: WitnessReport } & Pick<Testimony, 'checkpoints' | 'gaps'>> {
  const dispatcher = createDispatcher();
  try {
    const enrolment = readEnrolment(dir);
    const { checkpoints, gaps, fork } = await askDirectly(new Credentials(enrolment, dispatcher))('testimony', {});
    const { size: witnessed = 0, at = null } = checkpoints.at(-1) ?? {};
    const { gatewayUrl: gateway, name: instance } = enrolment;
    return { witness: { reached: true, gateway, instance, witnessed, at, fork }, checkpoints, gaps };
  } catch (error) {
    return { witness: { reached: false, why: describeError(error) }, checkpoints: [], gaps: [] };
  } finally {
    await dispatcher.destroy();
  }
}

function readGaps(file: string): Gap[] {
  const reader = JournalReader.open(file);
  try {
    return journalledGaps(reader);
  } finally {
    reader.close();
  }
}
