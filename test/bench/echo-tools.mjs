/* The tools that every measured system serves. The two echoes differ only in their read-only mark. */
import { z } from 'zod';

const say = (text) => ({ content: [{ type: 'text', text }] });
const echo = ({ text }) => say(text);
const inputSchema = z.object({ text: z.string() });
const annotations = { readOnlyHint: true };

/** `server` is an `McpServer` of either SDK. */
export function withEchoTools(server) {
  server.registerTool('echo', { inputSchema, annotations }, echo);
  server.registerTool('echo_write', { inputSchema }, echo);
  server.registerTool('pad', { inputSchema: inputSchema.extend({ to: z.number() }), annotations }, ({ text, to }) =>
    say(text.padEnd(to, 'x')),
  );
  return server;
}
