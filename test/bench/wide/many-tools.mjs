/* A stdio server with as many tools as its argument says. Each echoes. */
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';

const VERBS = ['list', 'read', 'count', 'find', 'compare'];
const NOUNS = ['invoice', 'ticket', 'branch', 'customer', 'shipment', 'contract', 'meeting'];
const inputSchema = z.object({ text: z.string().describe('What to look for'), limit: z.int().optional() });

const server = new McpServer({ name: 'many', version: '1.0.0' });
for (let n = 0; n < Number(process.argv[2]); n++) {
  const [verb, noun] = [VERBS[n % VERBS.length], NOUNS[n % NOUNS.length]];
  const description = `Lets you ${verb} each ${noun} of department ${n}, newest first, with its owner and state.`;
  server.registerTool(
    `${verb}_${noun}_${n}`,
    { description, inputSchema, annotations: { readOnlyHint: true } },
    ({ text }) => ({ content: [{ type: 'text', text }] }),
  );
}
await server.connect(new StdioServerTransport());
