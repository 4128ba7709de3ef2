import type { Command } from '@commander-js/extra-typings';
import { command, group } from './command.ts';

const load = () => import('../commands/openapi.ts');

export function declareOpenApi(program: Command): void {
  const openapi = group(
    program,
    'openapi',
    'Turn an HTTP API into reviewed tools',
    'postern openapi generate api.yaml --out api.manifest.json',
  );

  command(
    openapi,
    'generate <spec>',
    'Write the manifest of a document (a file or URL), keeping your edits',
    'postern openapi generate api.yaml --out api.manifest.json',
  )
    .requiredOption('--out <manifest>', 'the manifest to write or bring up to date')
    .action(async (spec, options) => (await load()).generate(spec, options));

  command(
    openapi,
    'check <spec>',
    'Fail if a document differs from what was reviewed',
    'postern openapi check api.yaml --manifest api.manifest.json',
  )
    .requiredOption('--manifest <manifest>', 'the reviewed manifest')
    .action(async (spec, options) => (await load()).check(spec, options));

  command(
    openapi,
    'key',
    "Print the public key with which an API checks this instance's assertions",
    'postern openapi key > instance-key.json',
  ).action(async (options) => (await import('../commands/instance-key.ts')).printInstanceKey(options));
}
