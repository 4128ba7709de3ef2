/* Real stdio servers, as entries for `mcpServers`. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startProcess } from './process.ts';
import { tempFolder } from './scratch.ts';

const pathOf = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

export interface Effect {
  event: 'append' | 'start' | 'end' | 'cancelled' | 'malformed' | 'crash';
  text: string;
  pid: number;
}

/** `test/fixtures/tools-server.mjs`, with no prefix on its tools, and a log of what its processes have done. */
export function toolsServer(settings: object = {}) {
  const log = join(tempFolder(), 'effects.jsonl');
  writeFileSync(log, '');
  const effects = () =>
    readFileSync(log, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line) as Effect);
  return {
    config: { command: process.execPath, args: [pathOf('../fixtures/tools-server.mjs'), log], prefix: '', ...settings },
    effects,
    /** Lets the slow calls that carry `text` end now, so that a test need not guess how long it needs them. */
    finish: (text: string) => writeFileSync(`${log}.finish-${text}`, ''),
    /** What happened to the calls that carried `text`, in order. */
    eventsOf: (text: string) => effects().flatMap((effect) => (effect.text === text ? [effect.event] : [])),
  };
}

/** The published filesystem server, allowed into one new folder. */
export function filesystemServer() {
  const folder = tempFolder();
  const script = pathOf('../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
  return { config: { command: process.execPath, args: [script, folder] }, folder };
}

/** A server in `test/fixtures` or a published one, over stdio. */
export function stdioServer(name: 'older' | 'newer' | 'unruly' | 'everything' | 'memory', settings: object = {}) {
  const own = ['older', 'newer', 'unruly'].includes(name);
  const script = own
    ? `../fixtures/${name}-server.mjs`
    : `../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`;
  return { command: process.execPath, args: [pathOf(script)], ...settings };
}

/** Starts a server in `test/fixtures` on a loopback port. */
export async function httpServer(name: 'older' | 'newer', transport: 'http' | 'sse', env: NodeJS.ProcessEnv = {}) {
  const server = startProcess(process.execPath, [...stdioServer(name).args, transport], { env });
  return { ...server, url: await server.printed('stdout', /http:\S+(?=\n)/) };
}
