/* The thread on which a diagnosis verifies the journal. It is given an `Assignment`, and posts what it found. */
import { parentPort, workerData } from 'node:worker_threads';
import { verifyJournal } from '../../journal/verify.ts';
import type { Assignment, Finding } from './verifier.ts';

const { file, checkpoints } = workerData as Assignment;
const verdict = verifyJournal(file, { checkpoints });
const finding: Finding = verdict.ok
  ? { state: 'intact', damagedSeq: null }
  : { state: 'damaged', damagedSeq: verdict.seq };
parentPort?.postMessage(finding, []);
