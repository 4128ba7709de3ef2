import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { AGENT_PATHS } from '../../contracts/frames.ts';
import { readEnrolment } from '../../instance-agent/link/enrolment.ts';
import { Credentials, readRefusal } from '../../relay/agent/credentials.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import { startFleet } from '../harness/fleet.ts';

test('a request for a channel whose agent left while it was queued does not spend its proof', async () => {
  const fleet = await startFleet();
  const instance = await fleet.addInstance({}, { start: false });
  const credentials = new Credentials(readEnrolment(instance.dir), createDispatcher());
  const url = credentials.url(AGENT_PATHS.channel);
  const bearer = async () => `Bearer ${await credentials.prove('postern:connect')}`;
  const open = async () => fetch(url, { headers: { authorization: await bearer() } });
  credentials.learn(-1);
  credentials.learn(readRefusal(await (await open()).text())?.epoch ?? NaN);

  const { pid } = fleet.replica().process;
  process.kill(pid, 'SIGSTOP');
  const socket = connect(Number(url.port), url.hostname).resume();
  socket.end(`GET ${url.pathname} HTTP/1.1\r\nhost: ${url.host}\r\nauthorization: ${await bearer()}\r\n\r\n`);
  await once(socket, 'finish');
  process.kill(pid, 'SIGCONT');
  await once(socket, 'close');

  const channel = await open();
  await channel.body?.cancel();
  expect(channel.status).toBe(200);
});
