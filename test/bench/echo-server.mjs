/* The stdio server that every measured system wraps. Its two tools differ only in their read-only mark. */
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';

const server = new McpServer({ name: 'echo', version: '1.0.0' });
const inputSchema = { text: z.string() };
const echo = ({ text }) => ({ content: [{ type: 'text', text }] });

server.registerTool('echo', { inputSchema, annotations: { readOnlyHint: true } }, echo);
server.registerTool('echo_write', { inputSchema }, echo);
await server.connect(new StdioServerTransport());
