import type { Revision } from './client.ts';
import { mcpProxy, postern, supergateway, type System } from './systems.ts';

export interface Row {
  system: System;
  revision: Revision;
  tool: 'echo' | 'echo_write';
  callers: number;
  /** The length of the text that goes out and comes back. */
  bytes: number;
  /** The rows with the fastest of which this one is compared. They run whenever it does. */
  against: string[];
}

const PROXIES = ['mcp-proxy', 'mcp-proxy-2026', 'supergateway'];

function row(system: System, differences: Partial<Row> = {}): Row {
  return { system, revision: '2025-11-25', tool: 'echo', callers: 32, bytes: 100, against: PROXIES, ...differences };
}

/** Everything that the benchmark measures, by the name that `npm run bench` takes. */
export const rows: Record<string, Row> = {
  'mcp-proxy': row(mcpProxy, { against: [] }),
  'mcp-proxy-2026': row(mcpProxy, { revision: '2026-07-28', against: [] }),
  supergateway: row(supergateway, { against: [] }),
  read: row(postern()),
  'read-2026': row(postern(), { revision: '2026-07-28' }),
  redis: row(postern({ redis: true })),
  'redis-2026': row(postern({ redis: true }), { revision: '2026-07-28' }),
  'write-parallel': row(postern({ source: { writes: 'parallel' } }), { tool: 'echo_write' }),
  write: row(postern(), { tool: 'echo_write' }),
};
