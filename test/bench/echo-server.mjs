/* The stdio server that the proxies and Postern wrap. */
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { withEchoTools } from './echo-tools.mjs';

await withEchoTools(new McpServer({ name: 'echo', version: '1.0.0' })).connect(new StdioServerTransport());
