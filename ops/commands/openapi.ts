import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { Failure } from '../../contracts/failure.ts';
import { type ApiDocument, isUrl, parseDocument, readBytes } from '../../instance-agent/sources/openapi/document.ts';
import {
  type ApiManifest,
  type Drift,
  driftOf,
  formatManifest,
  generateManifest,
  parseManifest,
} from '../../instance-agent/sources/openapi/manifest.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print } from '../cli/output.ts';

const dispatcher = createDispatcher();

async function documentAt(spec: string): Promise<ApiDocument> {
  return parseDocument(spec, await readBytes(spec, dispatcher));
}

async function manifestAt(file: string): Promise<ApiManifest> {
  return parseManifest(file, await readBytes(file, dispatcher));
}

function differences({ added, removed, changed }: Omit<Drift, 'current'>): string[] {
  return Object.entries({ added, removed, changed }).flatMap(([how, keys]) =>
    keys.map((key) => `  ${how.padEnd(8)}${key}`),
  );
}

export async function generate(spec: string, options: CommonOptions & { out: string }): Promise<void> {
  const { out } = options;
  if (!isUrl(spec) && resolve(spec) === resolve(out))
    throw new Failure('--out names the document itself. Give the manifest a file of its own.');
  const document = await documentAt(spec);
  const earlier = existsSync(out) ? await manifestAt(out) : undefined;
  const manifest = generateManifest(document, earlier);
  await writeFileAtomic(out, formatManifest(manifest));

  const { current: _, ...drift } = earlier
    ? driftOf(document, earlier)
    : { added: [], removed: [], changed: [], current: [] };
  const exposed = manifest.operations.filter(({ exclude }) => !exclude);
  const writes = exposed.filter(({ access }) => access === 'write').length;
  const counts = {
    operations: manifest.operations.length,
    reads: exposed.length - writes,
    writes,
    excluded: manifest.operations.length - exposed.length,
    omitted: manifest.omitted.length,
  };
  print(
    options,
    { ...counts, ...drift },
    `Wrote ${out}: ${counts.operations} operations (${counts.reads} reads, ${writes} writes, ${counts.excluded} excluded).`,
    ...differences(drift),
    'Review it: whatever it lists without "exclude" is a tool once the config names this manifest.',
  );
}

export async function check(spec: string, options: CommonOptions & { manifest: string }): Promise<void> {
  const document = await documentAt(spec);
  document.checkReferences();
  const { current, ...drift } = driftOf(document, await manifestAt(options.manifest));
  const lines = differences(drift);
  if (lines.length === 0) return print(options, drift, `All ${current.length} operations are as they were reviewed.`);
  print(
    options,
    drift,
    'The document differs from what was reviewed:',
    ...lines,
    'Run "postern openapi generate" again, and read what changed.',
  );
  process.exitCode = 1;
}
