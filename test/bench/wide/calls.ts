/* What MCP clients ask for. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { connectStdio } from '../../harness/operations.ts';
import { RawClient, textOf } from '../../harness/rpc.ts';
import { type Jobs, resultOf } from './jobs.ts';
import type { Site } from './site.ts';

export async function callJobs({ size, instance, api, client }: Site): Promise<Jobs> {
  const stdio = await connectStdio(instance.dir);
  const text = 'x'.repeat(size.textBytes);
  const lastItem = new RegExp(`Item ${size.apiItems - 1}`);
  const calls = (tool: string, args: object, expected: RegExp) => async () =>
    assert.match(await resultOf(client, tool, args), expected);
  const [{ operationId }] = (await instance.cli('op', 'list', '--limit', '1')).json as [{ operationId: string }];

  return {
    'New session': async () => {
      assert.ok((await new RawClient(instance.url, instance.owner.token).initialize()).sessionId);
    },
    '`tools/list`': async () => {
      const tools = (await client.request('tools/list')).result?.tools;
      assert.ok(Array.isArray(tools) && tools.length > size.tools);
    },
    '`tool_search`': calls('tool_search', { query: 'find the invoices of a department' }, /found_find_invoice/),
    'Wrapped call': calls('listed_list_invoice_0', { text }, new RegExp(`"x{${text.length}}"`)),
    'Wrapped call over `postern stdio`': async () => {
      assert.equal(textOf(await stdio.callTool('listed_list_invoice_0', { text })), text);
    },
    'OpenAPI call': calls('tool_read', { name: 'api_shelf1', arguments: { query: { state: 'open' } } }, lastItem),
    'The same by direct HTTP': async () => {
      assert.match(JSON.stringify(await (await fetch(`${api.baseUrl}/shelves/1?state=open`)).json()), lastItem);
    },
    '`record_put`': () => calls('record_put', { domain: 'notes', key: randomUUID(), value: { text } }, /revision/)(),
    '`record_get`': calls('record_get', { domain: 'notes', key: 'note-7' }, /boiler/),
    '`record_list`': calls('record_list', { domain: 'notes' }, /"key":"[\w-]+"/),
    '`record_search`': calls('record_search', { domain: 'notes', query: 'boiler' }, /note-/),
    '`op_status`': calls('op_status', { operationId }, /succeeded/),
    '`op_list`': calls('op_list', {}, /record_put/),
    '`activity_list`': calls('activity_list', {}, /call\.finished/),
  };
}
