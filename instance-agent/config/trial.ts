import { pino } from 'pino';
import { within } from '../../contracts/waiting.ts';
import type { Instance } from '../instance.ts';
import { readEnrolment } from '../link/enrolment.ts';
import { Notes } from '../notes.ts';
import { startServing } from '../serving.ts';
import { LiveConfig } from './live.ts';
import type { ConfigOrigin } from './load.ts';
import type { Serving } from './overview.ts';

/** The folder is locked meanwhile, and other commands wait 20 s for it. A slower source is reported as starting. */
const TRIAL_MS = 15_000;

/** A trial may run another config, or in another environment, so what it learns must not replace the agent's. */
class UnsavedNotes extends Notes {
  override set(): void {}
}

/** Starts the sources of a stopped agent for as long as it takes to `look` at them. No call is served, and nothing is kept. */
export async function trySources<Seen>(
  instance: Instance,
  origin: ConfigOrigin,
  look: (serving: Serving) => Seen,
): Promise<Seen> {
  const log = pino({ enabled: false });
  const enrolment = readEnrolment(instance.dir);
  const config = new LiveConfig(origin, instance, log);
  const unsaved = { ...instance, notes: new UnsavedNotes(instance.journal) };
  const { catalogue, sources, close } = startServing({ instance: unsaved, enrolment, config, log, onChange: () => {} });
  try {
    await within(TRIAL_MS, sources.started());
    catalogue.rebuild(sources.all);
    return look({ catalogue, sources, config });
  } finally {
    await close();
  }
}
