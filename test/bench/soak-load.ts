/* The system that `npm run soak` watches, and the kinds of work that it is given. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { connect, createServer, type Socket } from 'node:net';
import { fileURLToPath } from 'node:url';
import { readEnrolment, saveEnrolment } from '../../instance-agent/link/enrolment.ts';
import { startFleet } from '../harness/fleet.ts';
import { REPORTS_LIVE_MEMORY } from '../harness/live-memory.ts';
import { portOf } from '../harness/middleboxes.ts';
import { handleOf, type Standing } from '../harness/operations.ts';
import type { Server } from '../harness/postern.ts';
import { RawClient, textOf } from '../harness/rpc.ts';
import { onCleanUp } from '../harness/scratch.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';
import { type Call, EchoClient, type Revision } from './client.ts';

const ECHO_SERVER = fileURLToPath(new URL('echo-server.mjs', import.meta.url));
const HANDOFF_SECONDS = 3;
const env = REPORTS_LIVE_MEMORY;

export interface Stream {
  name: string;
  perSecond: number;
  /** The most that may be under way. A system that falls behind is then given less, and no backlog grows. */
  atOnce: number;
  /** Throws unless every reply is right. */
  once(): Promise<unknown>;
}

export interface Soaked {
  streams: Stream[];
  /** By name. Each reports its live memory on SIGUSR2. */
  servers: Record<string, Server<unknown>>;
}

/** Passes connections on to a loopback port, until they are `cut`. */
async function startWire(port: number) {
  const open = new Set<Socket>();
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: '127.0.0.1', noDelay: true });
    const drop = () => [near, far].forEach((socket) => socket.destroy());
    for (const socket of [near, far]) socket.on('error', drop).on('close', drop);
    open.add(near.on('close', () => open.delete(near)));
    near.pipe(far).pipe(near);
  });
  return { url: `http://127.0.0.1:${await portOf(server)}`, cut: () => open.forEach((socket) => socket.destroy()) };
}

export async function startSoaked(): Promise<Soaked> {
  const fleet = await startFleet({ env });
  const gateway = fleet.replica();
  const wire = await startWire(Number(new URL(gateway.url).port));
  const echo = { command: process.execPath, args: [ECHO_SERVER], prefix: '', writes: 'parallel' };
  const slow = toolsServer({ prefix: 'slow_', writes: 'parallel' }).config;
  const config = { mcpServers: { echo, slow }, handoffSeconds: HANDOFF_SECONDS };
  const instance = await fleet.addInstance(config, { start: false, env });
  saveEnrolment(instance.dir, { ...readEnrolment(instance.dir), gatewayUrl: wire.url });
  await instance.agent.start();
  const { url, agent } = instance;
  const { token } = instance.owner;

  const echoes = async (revision: Revision, tool: Call['tool']) => {
    const client = await EchoClient.open({ url, token }, revision, { tool, bytes: 100 });
    onCleanUp(() => client.close());
    return () => client.call();
  };
  const patient = await new RawClient(url, token).initialize();

  async function handedOff(): Promise<void> {
    const text = randomUUID();
    const { result } = await patient.call('slow_slow_write', { ms: (HANDOFF_SECONDS + 2) * 1000, text });
    const status = await patient.call('op_status', { operationId: handleOf(result), waitSeconds: 20 });
    assert.equal(textOf((status.result?.structuredContent as Standing | undefined)?.result), text);
  }

  /** It is never closed, as most clients' sessions are not. */
  async function newSession(): Promise<void> {
    const client = await new RawClient(url, token).initialize();
    const text = randomUUID();
    assert.match(JSON.stringify((await client.request('tools/list')).result), /"echo_write"/);
    assert.equal(textOf((await client.call('echo', { text })).result), text);
  }

  const connections = () => agent.process.stderr().split('Connected to the gateway').length;
  async function reconnect(): Promise<void> {
    const before = connections();
    wire.cut();
    const text = randomUUID();
    assert.equal(textOf((await patient.call('echo', { text })).result), text);
    assert.ok(connections() > before, 'The channel was cut, yet the agent did not connect again.');
  }

  return {
    streams: [
      { name: 'Reads, 2025-11-25', perSecond: 100, atOnce: 32, once: await echoes('2025-11-25', 'echo') },
      { name: 'Reads, 2026-07-28', perSecond: 100, atOnce: 32, once: await echoes('2026-07-28', 'echo') },
      { name: 'Journalled writes', perSecond: 50, atOnce: 32, once: await echoes('2025-11-25', 'echo_write') },
      { name: 'Handed-off writes', perSecond: 4, atOnce: 32, once: handedOff },
      { name: 'New sessions', perSecond: 10, atOnce: 8, once: newSession },
      { name: 'Channel reconnects', perSecond: 0.1, atOnce: 1, once: reconnect },
    ],
    servers: { Gateway: gateway.process, Agent: agent.process },
  };
}
