import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { beforeAll, expect, test } from 'vitest';
import { parseDocument } from '../../instance-agent/sources/openapi/document.ts';
import { connectV1, connectV2In2026 } from '../harness/clients.ts';
import { startFleet } from '../harness/fleet.ts';
import { run } from '../harness/postern.ts';
import { outputOf } from '../harness/process.ts';
import { tempFolder } from '../harness/scratch.ts';
import { toolsOf } from '../openapi/documents.ts';
import { startGitea } from './gitea.ts';

interface Answer<Body> {
  status: number;
  headers: Record<string, string>;
  body: Body;
}

const folder = tempFolder();
let gitea: Awaited<ReturnType<typeof startGitea>>;

beforeAll(async () => {
  gitea = await startGitea();
});

/** Generates a manifest through the binary, and checks it and each schema against the document. */
async function expectWhollyUsable(spec: string, bytes: Uint8Array): Promise<void> {
  const { paths } = JSON.parse(Buffer.from(bytes).toString()) as { paths: Record<string, object> };
  const operations = Object.values(paths)
    .flatMap(Object.keys)
    .filter((key) => /^(get|put|post|delete|patch|head|options)$/.test(key)).length;

  expect(
    (await run(['openapi', 'generate', spec, '--out', join(tempFolder(), 'manifest.json'), '--json'])).json,
  ).toMatchObject([{ operations }]);
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  for (const { schema } of toolsOf(await parseDocument(spec, bytes))) {
    expect(ajv.compile(schema)).toBeTypeOf('function');
    expect(JSON.stringify(schema).length).toBeLessThan(64 * 1024);
  }
}

test("every operation in Gitea's document is accounted for, with a small schema that compiles", async () => {
  const spec = `${gitea.url}/swagger.v1.json`;

  await expectWhollyUsable(spec, new Uint8Array(await (await fetch(spec)).arrayBuffer()));
});

test("so is every operation in GitHub's", async () => {
  // The package unpacks to 400 MB, so it is no dependency, and only one file is taken from it.
  const tarball = (await outputOf('npm', ['pack', '--silent', '@octokit/openapi@24.0.0'], { cwd: folder })).trim();
  const inside = 'package/generated/api.github.com.json';
  await outputOf('tar', ['-xzf', tarball, inside], { cwd: folder });

  await expectWhollyUsable(join(folder, inside), readFileSync(join(folder, inside)));
});

test('two people work in Gitea with their own tokens, and both it and the journal name the right one', async () => {
  const [spec, manifest] = [`${gitea.url}/swagger.v1.json`, join(folder, 'gitea.manifest.json')];
  await run(['openapi', 'generate', spec, '--out', manifest]);
  const git = {
    spec,
    manifest,
    baseUrl: `${gitea.url}/api/v1`,
    headers: { Authorization: 'token ${credential.gitea}' },
  };
  const instance = await (await startFleet()).addInstance({ openapi: { git } });

  for (const [owner, connect] of [
    ['ada', connectV1],
    ['bob', connectV2In2026],
  ] as const) {
    const person = await instance.person(owner, 'editor');
    await run(['credential', 'set', 'gitea', '--for', person.email, '--dir', instance.dir], {
      stdin: await gitea.user(owner),
    });
    const client = await connect(instance.url, person.token);
    /** As a model would: by searching for what it wants. */
    const call = async <Body>(query: string, name: string, args: object) => {
      const { tools } = (await client.callTool('tool_search', { query })).structuredContent as {
        tools: { name: string; callWith: string }[];
      };
      const callWith =
        tools.find((tool) => tool.name === name)?.callWith ?? `a search for "${query}" that finds ${name}`;
      const result = await client.callTool(callWith, { name, arguments: args });
      return (result.structuredContent ?? result) as Answer<Body>;
    };
    const path = { owner, repo: 'notes' };

    expect(await call('create a repository', 'git_createCurrentUserRepo', { body: { name: 'notes' } })).toMatchObject({
      status: 201,
      body: { owner: { login: owner } },
    });
    for (const title of ['One', 'Two', 'Three']) {
      expect(await call('create issue', 'git_issueCreateIssue', { path, body: { title } })).toMatchObject({
        body: { user: { login: owner } },
      });
    }
    const attachment = { filename: 'hello.txt', text: `Hello from ${owner}` };
    const uploaded = await call<{ browser_download_url: string }>(
      'issue attachment',
      'git_issueCreateIssueAttachment',
      { path: { ...path, index: 1 }, body: { attachment } },
    );
    expect(await (await fetch(uploaded.body.browser_download_url)).text()).toBe(attachment.text);
    const page = (n: number) =>
      call("list a repository's issues", 'git_issueListIssues', { path, query: { limit: 2, page: n } });
    expect(await page(1)).toMatchObject({
      headers: { 'x-total-count': '3', link: expect.stringContaining('page=2') },
      body: [{}, {}],
    });
    expect(await page(2)).toMatchObject({ body: [{ title: 'One' }] });
    expect(await call('delete a repository', 'git_repoDelete', { path })).toMatchObject({ status: 204 });

    const written = instance.journal({ type: 'call.finished', actorId: person.personId });
    expect(written.map(({ data }) => data.tool)).toEqual([
      'git_createCurrentUserRepo',
      ...Array<string>(3).fill('git_issueCreateIssue'),
      'git_issueCreateIssueAttachment',
      'git_repoDelete',
    ]);
  }
});
