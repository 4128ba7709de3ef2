/* The thread on which a diagnosis verifies the journal. It is given the file, and posts what it found. */
import { parentPort, workerData } from 'node:worker_threads';
import { verifyJournal } from '../../journal/verify.ts';
import type { Finding } from './verifier.ts';

const verdict = verifyJournal(workerData as string);
const finding: Finding = verdict.ok
  ? { state: 'intact', damagedSeq: null }
  : { state: 'damaged', damagedSeq: verdict.seq };
parentPort?.postMessage(finding, []);
