import { doubts, refusals } from '../../contracts/refusals.ts';

/** Stands for any value outside a label's list, such as a code from a newer agent. No tenant can make a series. */
export const OTHER = 'other';

export interface MetricSpec {
  type: 'counter' | 'gauge' | 'histogram';
  help: string;
  label?: { name: string; values: readonly string[] };
}

/** Every metric of a replica, besides those of its process. Names and label values are public API. */
export const METRICS = {
  postern_calls_total: {
    type: 'counter',
    help: 'Calls relayed to instances, by how they were answered.',
    label: { name: 'status', values: ['done', 'error', 'running', 'asking', 'withdrawn', 'refused', 'unknown'] },
  },
  postern_refusals_total: {
    type: 'counter',
    help: 'Requests and calls that were refused, by the gateway or by an instance.',
    label: { name: 'code', values: [...Object.keys(refusals), OTHER] },
  },
  postern_unknown_outcomes_total: {
    type: 'counter',
    help: 'Calls that may or may not have had their effect.',
    label: { name: 'code', values: [...Object.keys(doubts), OTHER] },
  },
  postern_http_errors_total: {
    type: 'counter',
    help: 'HTTP requests that were turned away, on any route.',
    label: {
      name: 'status',
      values: ['400', '401', '403', '404', '405', '409', '410', '413', '415', '422', '429', '500', '503', OTHER],
    },
  },
  postern_channel_disconnects_total: {
    type: 'counter',
    help: "Agents' channels that ended.",
    label: { name: 'cause', values: ['closed', 'silent', 'replaced', 'unclaimed', 'drained'] },
  },
  postern_bus_faults_total: {
    type: 'counter',
    help: 'Failures to pass messages between replicas.',
    label: { name: 'fault', values: ['dropped', 'unreadable', 'malformed', 'unhandled'] },
  },
  postern_drops_total: {
    type: 'counter',
    help: 'What was given up to keep a buffer within its bound.',
    label: { name: 'what', values: ['notification', 'response', 'packet'] },
  },
  postern_call_duration_seconds: { type: 'histogram', help: 'The time from relaying a call to its answer.' },
  postern_calls_in_flight: { type: 'gauge', help: 'Relayed calls that have no answer yet.' },
  postern_channels: { type: 'gauge', help: "Agents' channels that this replica holds." },
  postern_redis_up: { type: 'gauge', help: '1 while Redis is connected. Absent without Redis.' },
  postern_database_up: { type: 'gauge', help: '1 if the database answered this scrape.' },
} as const satisfies Record<string, MetricSpec>;
