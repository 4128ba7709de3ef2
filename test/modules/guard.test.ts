import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { connectV1 } from '../harness/clients.ts';
import { type Fleet, startFleet } from '../harness/fleet.ts';
import { tempFolder } from '../harness/postern.ts';

let fleet: Fleet;

beforeAll(async () => {
  fleet = await startFleet();
});

/** An agent whose process runs `code`, outside any module, on SIGUSR2. */
async function agentThatRuns(code: string, modules: object) {
  const preload = join(tempFolder(), 'preload.mjs');
  writeFileSync(preload, `process.on('SIGUSR2', () => { ${code} });`);
  const env = { NODE_OPTIONS: `--import=${pathToFileURL(preload).href}` };
  return fleet.addInstance({ modules }, { env });
}

test("an error that is not a module's still crashes the agent", async () => {
  const digest = fileURLToPath(new URL('../../examples/digest/digest.mjs', import.meta.url));
  const { agent, url, owner } = await agentThatRuns('Promise.reject(new Error("own bug"))', { digest });
  await (await connectV1(url, owner.token)).callTool('digest_refresh');

  expect((await agent.process.kill('SIGUSR2')).code).toBe(1);
  await expect.poll(agent.process.stderr).toContain('own bug');
});

test('an agent without modules does not track its promises', async () => {
  const tracked = 'Object.getOwnPropertySymbols(Promise.resolve()).length > 0';
  const { agent, url, owner } = await agentThatRuns(`process.exit(${tracked} ? 3 : 4)`, {});
  await (await connectV1(url, owner.token)).callTool('whoami');

  expect((await agent.process.kill('SIGUSR2')).code).toBe(4);
});
