/* What the suite does not ask about a call that takes several rounds. */
import { createMcpHandler, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { expect, test } from 'vitest';
import type { JsonObject } from '../../contracts/json.ts';
import { startFleet } from '../harness/fleet.ts';
import { RawClient } from '../harness/rpc.ts';
import { saying } from './fixture/content.ts';
import { form } from './fixture/forms.ts';
import { listenOnLoopback } from './loopback.ts';

const QUESTIONS = ['Delete the draft?', 'Delete the original too?'];

/** Asks both questions under the same key, one after the other. */
function createServer(): McpServer {
  const server = new McpServer({ name: 'asks-twice', version: '1.0.0' });
  server.registerTool('tidy', {}, ({ mcpReq }) => {
    const round = Number(mcpReq.requestState() ?? 0);
    const question = QUESTIONS[round];
    if (!question) return saying(JSON.stringify(mcpReq.inputResponses));
    return inputRequired({ inputRequests: { sure: form(question, {}) }, requestState: String(round + 1) });
  });
  return server;
}

test('an answer that is sent twice is not taken for the answer to the next question', async () => {
  const handle = toNodeHandler(createMcpHandler(createServer));
  const url = await listenOnLoopback((request, response) => void handle(request, response));
  const instance = await (await startFleet()).addInstance({ mcpServers: { files: { url } } });
  const client = new RawClient(instance.url, instance.owner.token, '2026-07-28');
  const _meta = { 'io.modelcontextprotocol/clientCapabilities': { elicitation: {} } };
  const call = async (more = {}) =>
    (await client.request('tools/call', { name: 'files_tidy', _meta, ...more })).result as JsonObject;
  const answer = ({ requestState }: JsonObject, action: string) =>
    call({ requestState, inputResponses: { sure: { action } } });

  const first = await call();
  const second = await answer(first, 'accept');
  const repeated = await answer(first, 'accept');

  expect(repeated).toMatchObject({ inputRequests: { sure: { params: { message: QUESTIONS[1] } } } });
  expect(await answer(second, 'decline')).toMatchObject(saying('{"sure":{"action":"decline"}}'));
});
