import type { Call, Revision } from './client.ts';
import type { Round } from './subject.ts';
import { direct, mcpProxy, postern, supergateway, type System } from './systems.ts';

export interface Row {
  system: System;
  revision?: Revision;
  /** In place of the work's own. */
  call?: Call;
  /** For each instance, in place of the work's own. */
  callers?: number;
  /** The least ratio to the best peer that is aimed for, or for a figure in which less is better the most. */
  target?: number;
}

/** One kind of load, under which some rows of Postern's are compared with the best of some peers. */
export interface Work {
  title: string;
  call: Call;
  callers: number;
  /** Another process makes this call over and over meanwhile. */
  beside?: Call;
  /** The figure that is compared. */
  by: keyof Round;
  peers: Record<string, Row>;
  ours: Record<string, Row>;
}

const SMALL: Call = { tool: 'echo', bytes: 100 };
const WRITE: Call = { ...SMALL, tool: 'echo_write' };
const LARGE: Call = { tool: 'pad', bytes: 8_000_000 };

const PROXIES = {
  ...inBothEras('mcp-proxy', { system: mcpProxy }),
  supergateway: { system: supergateway },
};

function inBothEras(name: string, row: Row): Record<string, Row> {
  return { [name]: row, [`${name}-2026`]: { ...row, revision: '2026-07-28' } };
}

/** Everything that the benchmark measures. `npm run bench` takes the name of a work, or of a row of ours. */
export const WORKS: Record<string, Work> = {
  wrapped: {
    title: 'A wrapped stdio server, 32 callers, 100 bytes',
    call: SMALL,
    callers: 32,
    by: 'callsPerSecond',
    peers: PROXIES,
    ours: {
      ...inBothEras('read', { system: postern(), target: 3 }),
      ...inBothEras('redis', { system: postern({ redis: true }), target: 2 }),
      ...inBothEras('write-parallel', {
        system: postern({ source: { writes: 'parallel' } }),
        call: WRITE,
        target: 1.5,
      }),
      ...inBothEras('write', { system: postern(), call: WRITE }),
    },
  },
  own: {
    title: "A module's query, beside the SDKs' own HTTP servers",
    call: SMALL,
    callers: 32,
    by: 'callsPerSecond',
    peers: {
      'sdk-1': { system: direct('sdk-1') },
      'sdk-2': { system: direct('sdk-2') },
      'sdk-2-2026': { system: direct('sdk-2-stateless'), revision: '2026-07-28' },
    },
    ours: inBothEras('module', { system: postern({ module: true }), call: { ...SMALL, tool: 'own_echo' }, target: 2 }),
  },
  alone: {
    title: 'One caller',
    call: SMALL,
    callers: 1,
    by: 'p50Ms',
    peers: PROXIES,
    ours: inBothEras('single', { system: postern(), target: 1 }),
  },
  bulk: {
    title: 'Results of 8 MB, one caller',
    call: LARGE,
    callers: 1,
    by: 'callsPerSecond',
    peers: PROXIES,
    ours: inBothEras('large', { system: postern(), target: 3 }),
  },
  mixed: {
    title: 'Small calls beside a stream of 8 MB results',
    call: SMALL,
    callers: 32,
    beside: LARGE,
    by: 'p99Ms',
    peers: PROXIES,
    ours: inBothEras('beside', { system: postern(), target: 1 / 3 }),
  },
  tenants: {
    title: '32 busy instances beside one, each with 32 callers',
    call: SMALL,
    callers: 32,
    by: 'cpuMicrosPerCall',
    peers: { '1-instance': { system: postern() } },
    ours: { '32-instances': { system: postern({ instances: 32 }), target: 2 } },
  },
  spread: {
    title: '32 callers spread over 32 instances, beside all at one',
    call: SMALL,
    callers: 32,
    by: 'cpuMicrosPerCall',
    peers: { '1-instance': { system: postern() } },
    ours: { '1-caller-each': { system: postern({ instances: 32 }), callers: 1, target: 2 } },
  },
};
