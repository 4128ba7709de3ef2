import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { connectV1 } from '../harness/clients.ts';
import { startFleet } from '../harness/fleet.ts';
import { connectStdio, handleOf, statusOf } from '../harness/operations.ts';
import { tempFolder } from '../harness/postern.ts';

test('a queued write that is cancelled after a restart, while its source is starting, never runs', async () => {
  const traces = tempFolder();
  const gate = join(traces, 'gate');
  const modules = { m: fileURLToPath(new URL('../fixtures/gated-module.mjs', import.meta.url)) };
  writeFileSync(gate, '');
  const config = { modules, handoffSeconds: 0, limits: { runningOperations: 1 } };
  const instance = await (await startFleet()).addInstance(config, { env: { TRACES: traces } });
  const client = await connectV1(instance.url, instance.owner.token);
  await client.callTool('m_block');
  const id = handleOf(await client.callTool('m_mark'));
  await instance.agent.kill();
  rmSync(gate);
  instance.configure({ modules });

  const starting = instance.agent.start();
  await expect.poll(() => instance.journal({ type: 'call.dispatched' }), { timeout: 20_000 }).toHaveLength(1);
  await instance.cli('op', 'cancel', id);
  writeFileSync(gate, '');
  await starting;

  expect((await statusOf(await connectStdio(instance.dir), id, 30)).status).toBe('cancelled');
  expect(existsSync(join(traces, 'mark'))).toBe(false);
});
