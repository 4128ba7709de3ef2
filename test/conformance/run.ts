/* `npm run conformance`: suite → bearer proxy → replica A → Redis → replica B → channel → agent → fixture. */
import { Argument, Command } from '@commander-js/extra-typings';
import { startFleet } from '../harness/fleet.ts';
import { cleanUp } from '../harness/scratch.ts';
import { provideServers } from '../harness/server-programs.ts';
import { startBearerProxy } from './bearer-proxy.ts';
import { startFixture } from './fixture/server.ts';
import { score } from './score.ts';
import { findSuiteNode, NO_SUITE_NODE } from './suite-node.ts';
import { REVISIONS, runSuite, scenariosOf, UNWRITTEN_SCENARIO } from './suite.ts';

const command = new Command('npm run conformance --')
  .addArgument(new Argument('[revision...]', 'the requirement sets to run (default: both)').choices(REVISIONS))
  .option('--direct', 'leave Postern out, to learn whether a failure lies with the fixture')
  .parse();
const node = findSuiteNode(process.env) ?? command.error(NO_SUITE_NODE);

async function behindPostern(url: string): Promise<string> {
  await provideServers('redis');
  const fleet = await startFleet({ replicas: 2 });
  const mcpServers = { fixture: { url, prefix: '', roots: 'client' } };
  const instance = await fleet.addInstance({ mcpServers }, { replica: 1 });
  return startBearerProxy(instance.urlAt(0), instance.owner.token);
}

/** Prints the revision's scores, and says whether they are full. */
async function conforms(revision: string, url: string): Promise<boolean> {
  const { checks, satisfied, stderr } = await runSuite(node, revision, url);
  let full = satisfied;
  for (const [group, scenarios] of Object.entries(scenariosOf(revision))) {
    if (scenarios.length === 0) continue;
    const { passed, faults } = score(scenarios, checks);
    console.log([`${revision} ${group}: ${passed}/${scenarios.length}`, ...faults].join('\n  '));
    if (group !== 'extra' && faults.length > 0) full = false;
  }
  if (checks.has(UNWRITTEN_SCENARIO)) console.log(`Not counted: ${UNWRITTEN_SCENARIO}, which the suite always skips.`);
  if (!full) process.stderr.write(stderr);
  return full;
}

// Exiting runs the harness's clean-up, which a signal's default action would skip.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

try {
  const fixture = await startFixture();
  const url = command.opts().direct ? fixture : await behindPostern(fixture);
  for (const revision of command.args.length > 0 ? command.args : REVISIONS) {
    if (!(await conforms(revision, url))) process.exitCode = 1;
  }
} finally {
  await cleanUp();
}
