/* The gateway is in the namespace that `npm run test:namespace` makes, and the agent in a second, across a veth pair. */
import { once } from 'node:events';
import { connect } from 'node:net';
import { networkInterfaces } from 'node:os';
import { expect, test } from 'vitest';
import { mcpUrl } from '../../contracts/addresses.ts';
import { readEnrolment, saveEnrolment } from '../../instance-agent/link/enrolment.ts';
import { clients } from '../harness/clients.ts';
import { startFleet } from '../harness/fleet.ts';
import { BUILT_BINARY, serve } from '../harness/postern.ts';
import { outputOf, startProcess } from '../harness/process.ts';
import { textOf } from '../harness/rpc.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

const [GATEWAY, AGENT, PORT] = ['10.77.0.1', '10.77.0.2', 7000];
const LISTEN = `net.createServer((socket) => socket.destroy()).listen(${PORT}, () => console.log('listening'))`;

const DROP_INBOUND = `
  table inet wall {
    chain input {
      type filter hook input priority 0; policy drop;
      ct direction reply accept
    }
  }
`;

/** Makes the agent's namespace, with a server in it that takes any connection. Returns what `nsenter` needs to enter. */
async function makeHost(): Promise<string[]> {
  if (Object.keys(networkInterfaces()).length > 0) {
    throw new Error('This test changes the network that it runs in. Use "npm run test:namespace", which gives it one.');
  }
  const { pid, printed } = startProcess('unshare', ['--net', process.execPath, '--eval', LISTEN]);
  await printed('stdout', /listening/);
  const enter = [`--target=${pid}`, '--net'];
  const up = (device: string, address: string) => `address add ${address}/30 dev ${device}\nlink set ${device} up\n`;
  const pair = `link set lo up\nlink add near type veth peer name far netns ${pid}\n`;
  await outputOf('ip', ['-batch', '-'], { stdin: pair + up('near', GATEWAY) });
  await outputOf('nsenter', [...enter, 'ip', '-batch', '-'], { stdin: up('far', AGENT) });
  return enter;
}

async function knock(): Promise<unknown> {
  const socket = connect(PORT, AGENT).setTimeout(3000);
  const answers = [once(socket, 'connect').then(() => 'connected'), once(socket, 'timeout').then(() => 'no answer')];
  return Promise.race(answers).finally(() => socket.destroy());
}

test('an agent on a host that drops every inbound connection serves reads and writes', async () => {
  const enter = await makeHost();
  await expect.poll(knock, { timeout: 15_000 }).toBe('connected');
  await outputOf('nsenter', [...enter, 'nft', DROP_INBOUND]);

  const fleet = await startFleet();
  const tools = toolsServer();
  const { dir, name, owner } = await fleet.addInstance({ mcpServers: { tools: tools.config } }, { start: false });
  await fleet.replica().stop();
  const { ready } = await serve(['gateway', 'start', '--dir', fleet.dir, '--host', GATEWAY, '--port', '0']);
  saveEnrolment(dir, { ...readEnrolment(dir), gatewayUrl: ready.url, allowHttp: true });
  const start = [process.execPath, BUILT_BINARY, 'agent', 'start', '--dir', dir];
  await serve([...enter, ...start], { executable: 'nsenter', env: { no_proxy: GATEWAY } });

  for (const { name: text, connect: connectClient } of clients) {
    const client = await connectClient(mcpUrl(ready.url, name), owner.token);
    expect(textOf(await client.callTool('echo', { text }))).toBe(text);
    await client.callTool('append', { text });
    expect(tools.eventsOf(text)).toEqual(['append']);
  }
  expect(await knock()).toBe('no answer');
});
