import { beforeAll, expect, test } from 'vitest';
import { connectV1 } from '../harness/clients.ts';
import { type Account, type Instance, startFleet } from '../harness/fleet.ts';
import { run } from '../harness/postern.ts';
import { outcomeOf, textOf } from '../harness/rpc.ts';
import { toolsServer } from '../harness/wrapped-servers.ts';

/** The remedy leaves the instance, so it names no email address. */
const SET_BY_PERSON_ID = /postern credential set wiki --for per_\w+/;

let instance: Instance;
let ada: Account & { personId: string };

const store = (stdin: string, ...args: string[]) =>
  run(['credential', 'set', 'wiki', ...args, '--dir', instance.dir], { stdin });

beforeAll(async () => {
  const mcpServers = {
    plain: toolsServer().config,
    wiki: toolsServer({ prefix: 'wiki_', env: { KEY: '${credential.wiki}', WHO: '${person.id}' } }).config,
    broken: { command: process.execPath, args: ['-e', 'console.error("no licence"); process.exit(3)'] },
    unset: { command: '${NOT_SET_ANYWHERE}' },
    off: { command: 'a', disabled: true },
  };
  const tools = { crash: { policy: 'deny' }, append: { role: 'manager' }, 'typo*': { policy: 'deny' } };
  instance = await (await startFleet()).addInstance({ mcpServers, tools }, { start: false });
  ada = await instance.person('Ada', 'editor');
  await store("the owner's", '--for', instance.owner.email);
  await store("the instance's");
});

async function expectOverviewOfAda(): Promise<void> {
  const lines = (await instance.cli('tools', '--as', ada.email)).json as { kind: string; name?: string }[];
  const byName = Object.fromEntries(lines.map((line) => [line.name ?? line.kind, line]));

  expect(byName).toMatchObject({
    whoami: { kind: 'tool', callable: true },
    echo: { callable: true, source: 'plain', access: 'read' },
    crash: { callable: false, code: 'tool_denied' },
    append: { callable: false, code: 'role_too_low' },
    plain: { kind: 'source', state: 'ready' },
    wiki: { detail: expect.stringMatching(SET_BY_PERSON_ID) as string },
    broken: { state: 'failing', detail: expect.stringContaining('no licence') as string },
    unset: { state: 'left_out', detail: expect.stringContaining('NOT_SET_ANYWHERE') as string },
    off: { state: 'disabled' },
    problem: { message: expect.stringContaining('"typo*"') as string },
  });
}

test('postern tools explains every tool and source of an agent that has never run, and journals nothing', async () => {
  await expectOverviewOfAda();

  expect(instance.journal({ type: 'catalogue.changed' })).toEqual([]);
});

test('it says the same while the agent runs', async () => {
  await instance.agent.start();

  await expectOverviewOfAda();
});

test("a person borrows nobody's credential, and their own is filled in once", async () => {
  const client = await connectV1(instance.url, ada.token);
  const refused = await client.callTool('wiki_env');
  expect(outcomeOf(refused)).toMatchObject({ code: 'credential_missing' });
  expect(textOf(refused)).toMatch(SET_BY_PERSON_ID);

  await store('${person.id}\n', '--for', ada.email);

  await expect
    .poll(async () => JSON.parse(textOf(await client.callTool('wiki_env')) ?? '') as unknown, { timeout: 30_000 })
    .toMatchObject({ KEY: '${person.id}', WHO: ada.personId });
});
