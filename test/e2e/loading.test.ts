/* Start-up time is mostly loading, so what a command loads is held here. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startFleet } from '../harness/fleet.ts';
import { run } from '../harness/postern.ts';
import { tempFolder } from '../harness/scratch.ts';

const DIST = new URL('../../dist/', import.meta.url).href;

/** A process with this `env` says at its exit which of our files and which packages it loaded. */
function watchLoading() {
  const list = join(tempFolder(), 'loaded');
  const preload = new URL('../fixtures/report-loaded.mjs', import.meta.url).href;
  const urls = () => readFileSync(list, 'utf8').split('\n');
  return {
    env: { NODE_OPTIONS: `--import=${preload}`, LOADED_LIST: list },
    files: () => urls().flatMap((url) => (url.startsWith(DIST) ? [url.slice(DIST.length)] : [])),
    packages: () => new Set(urls().flatMap((url) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(url)?.[1] ?? [])),
  };
}

test('--help loads no server code, and no package but the parser of its arguments', async () => {
  const { env, files, packages } = watchLoading();
  await run(['--help'], { env });

  const others = files().filter((file) => !/^(contracts|ops\/cli)\//.test(file));
  expect(others.toSorted()).toEqual(['instance-agent/credentials/names.js', 'ops/postern.js']);
  expect(packages()).toEqual(new Set(['commander', '@commander-js/extra-typings']));
});

test('the agent loads no gateway code, nor the packages that only a gateway needs', async () => {
  const { env, files, packages } = watchLoading();
  const { agent } = await (await startFleet()).addInstance({}, { env });
  await agent.stop();

  expect(files()).toContain('instance-agent/agent.js');
  expect(files().filter((file) => /^(gateway|relay\/(hub|bus))\//.test(file))).toEqual([]);
  expect([...packages()].filter((name) => /^(fastify|kysely|ioredis|bullmq|pg|oidc-provider)$/.test(name))).toEqual([]);
});
