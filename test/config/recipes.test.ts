import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { connectV1 } from '../harness/clients.ts';
import { type Fleet, startFleet } from '../harness/fleet.ts';
import { outcomeOf, textOf } from '../harness/rpc.ts';
import { tempFolder } from '../harness/scratch.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const ENTITIES = { entities: [{ name: 'Lighthouse', entityType: 'place', observations: [] }] };

let fleet: Fleet;
beforeAll(async () => {
  fleet = await startFleet();
});

/** Serves the recipe under a heading to its owner and an editor. npx runs in this project, which has the servers. */
async function follow(heading: string) {
  const section = readFileSync(join(ROOT, 'docs/recipes.md'), 'utf8').split(`## ${heading}\n`)[1];
  const recipe = section?.match(/```jsonc\n(.*?)```/s)?.[1] ?? '';
  const home = tempFolder();
  mkdirSync(join(home, 'notes'));
  const instance = await fleet.addInstance({}, { start: false, env: { HOME: home } });
  const local = `"command": "npx", "cwd": ${JSON.stringify(ROOT)},`;
  const text = recipe.replace('"command": "npx",', local).replace('"-y"', '"--offline"');
  writeFileSync(join(instance.dir, 'postern.json'), text);
  const editor = await instance.person('Editor', 'editor');
  await instance.agent.start();
  return {
    home,
    dir: instance.dir,
    owner: await connectV1(instance.url, instance.owner.token),
    editor: await connectV1(instance.url, editor.token),
  };
}

test('a folder of notes', async () => {
  const { home, editor } = await follow('A folder of notes');
  const [path, outside] = [join(home, 'notes/a.txt'), join(home, 'a.txt')];
  await editor.callTool('files_write_file', { path, content: 'hello' });
  await editor.callTool('files_write_file', { path: outside, content: 'hello' });
  const moved = await editor.callTool('files_move_file', { source: path, destination: `${path}.old` });

  expect(outcomeOf(moved)).toMatchObject({ code: 'role_too_low' });
  expect(readFileSync(path, 'utf8')).toBe('hello');
  expect(existsSync(outside)).toBe(false);
});

test('one memory for everyone', async () => {
  const { dir, owner, editor } = await follow('One memory for everyone');
  await owner.callTool('memory_create_entities', ENTITIES);

  expect(textOf(await editor.callTool('memory_read_graph'))).toContain('Lighthouse');
  expect(readFileSync(join(dir, 'memory.jsonl'), 'utf8')).toContain('Lighthouse');
});

test('a memory for each person', async () => {
  const { owner, editor } = await follow('A memory for each person');
  await owner.callTool('memory_create_entities', ENTITIES);

  expect(textOf(await owner.callTool('memory_read_graph'))).toContain('Lighthouse');
  expect((await editor.callTool('memory_read_graph')).structuredContent).toEqual({ entities: [], relations: [] });
});
