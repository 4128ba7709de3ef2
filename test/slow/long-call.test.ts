import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { clients } from '../harness/clients.ts';
import { startFleet } from '../harness/fleet.ts';
import { handleOf, statusOf } from '../harness/operations.ts';
import { textOf } from '../harness/rpc.ts';
import { stdioServer } from '../harness/wrapped-servers.ts';

test('a published tool that takes 90 s completes for clients on default timeouts, across a gateway restart', async () => {
  const fleet = await startFleet();
  const instance = await fleet.addInstance({ mcpServers: { all: stdioServer('everything') } });
  const started = await Promise.all(
    clients.map(async ({ connect }) => {
      const client = await connect(instance.url, instance.owner.token);
      return {
        client,
        id: handleOf(await client.callTool('all_trigger-long-running-operation', { duration: 90, steps: 9 })),
      };
    }),
  );

  await sleep(25_000);
  await fleet.replica().restart();

  for (const { client, id } of started) {
    // The longer the restart took, the longer the agent may wait before it tries again.
    await expect.poll(async () => (await client.callTool('whoami')).isError, { timeout: 45_000 }).toBeFalsy();
    let standing = await statusOf(client, id, 600);
    while (standing.status === 'running') standing = await statusOf(client, id, 600);
    expect(standing.status).toBe('succeeded');
    expect(textOf(standing.result)).toContain('90 seconds');
  }
}, 180_000);
