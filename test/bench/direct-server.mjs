/* An SDK's own HTTP server, set up at its fastest: one lasting session where the era has them, and JSON replies. */
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { withEchoTools } from './echo-tools.mjs';

const [kind, port] = process.argv.slice(2);
const identity = { name: 'echo', version: '1.0.0' };

async function inOneSession(McpServer, Transport) {
  const transport = new Transport({ sessionIdGenerator: randomUUID, enableJsonResponse: true });
  await withEchoTools(new McpServer(identity)).connect(transport);
  return (request, response, body) => transport.handleRequest(request, response, body);
}

const handlers = {
  async 'sdk-1'() {
    const { McpServer } = await import('@modelcontextprotocol/sdk/server/mcp.js');
    const { StreamableHTTPServerTransport } = await import('@modelcontextprotocol/sdk/server/streamableHttp.js');
    return inOneSession(McpServer, StreamableHTTPServerTransport);
  },
  async 'sdk-2'() {
    const { McpServer } = await import('@modelcontextprotocol/server');
    const { NodeStreamableHTTPServerTransport } = await import('@modelcontextprotocol/node');
    return inOneSession(McpServer, NodeStreamableHTTPServerTransport);
  },
  async 'sdk-2-stateless'() {
    const { createMcpHandler, McpServer } = await import('@modelcontextprotocol/server');
    const { toNodeHandler } = await import('@modelcontextprotocol/node');
    return toNodeHandler(createMcpHandler(() => withEchoTools(new McpServer(identity))));
  },
};

const handle = await handlers[kind]();
createServer((request, response) => {
  if (request.method === 'POST') void json(request).then((body) => handle(request, response, body));
  else response.writeHead(405).end();
}).listen(Number(port), '127.0.0.1');
