/** MCP's log levels, the most talkative first. */
const LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'];

/** Whether a listener at `level` hears less than one at `other`, and so does not hear a message of that level. */
export function isQuieter(level: string, other: unknown): boolean {
  return LEVELS.indexOf(level) > LEVELS.indexOf(String(other));
}
