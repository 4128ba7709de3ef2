import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { z } from 'zod';
import { Failure } from '../contracts/failure.ts';
import { DEFAULT_LIMITS } from '../contracts/limits.ts';
import type { Manifest } from '../contracts/manifest.ts';
import { VERSION } from '../contracts/version.ts';
import { Credentials } from '../relay/agent/credentials.ts';
import { createDispatcher } from '../relay/http-client.ts';
import { serveLocalSocket, socketPath } from '../relay/local-socket.ts';
import { Catalogue } from './catalogue/catalogue.ts';
import type { AgentConfig } from './config/schema.ts';
import { openInstance } from './instance.ts';
import { readEnrolment } from './link/enrolment.ts';
import { GatewayLink } from './link/gateway-link.ts';
import { settleUnfinished } from './operations/recovery.ts';
import { Runtime } from './operations/runtime.ts';
import { runCommand } from './owner/commands.ts';
import { callTool } from './pipeline/call-tool.ts';
import { controlMethods } from './pipeline/control.ts';
import type { OpenCall } from './pipeline/open-call.ts';
import { Pipeline } from './pipeline/pipeline.ts';
import { activityList } from './sources/builtin/activity.ts';
import { Cursors } from './sources/builtin/cursors.ts';
import { whoami } from './sources/builtin/whoami.ts';
import { ChildLimit } from './sources/mcp/children.ts';
import { McpSource } from './sources/mcp/mcp-source.ts';
import { Reaper } from './sources/mcp/reaper.ts';

/** A command that holds the lock for a moment must not keep the agent from starting. */
const LOCK_WAIT_MS = 3000;

/** The agent serves once its sources have started, or after this long without those that have not. */
const SOURCES_WAIT_MS = 20_000;

/** A change to People is answered once the gateway knows of it, or after this long. */
const PUBLISH_WAIT_MS = 3000;

export interface AgentOptions {
  dir: string;
  config: AgentConfig;
  log: Logger;
}

export interface Agent {
  /** Resolves with the instance's URL once the agent is connected and its catalogue is published. */
  ready: Promise<string>;
  close(): Promise<void>;
}

/** Wires the agent of one data folder together and starts it. */
export async function startAgent({ dir, config, log }: AgentOptions): Promise<Agent> {
  const enrolment = readEnrolment(dir);
  const { instanceId } = enrolment;
  const instance = openInstance(dir, LOCK_WAIT_MS);
  if (!instance) throw new Failure(`Another agent is running in ${dir}. Stop it first, or use another --dir.`);
  const { journal, people, operations: store } = instance;
  const limits = { ...DEFAULT_LIMITS, ...config.limits };
  await settleUnfinished(instance);

  const runtime = new Runtime({ journal, store, limits, log });
  const cursors = new Cursors(enrolment.privateKey.d);
  const builtinList = [whoami(enrolment.name), activityList(journal.reader, people, cursors)];
  const builtins = new Map(builtinList.map((builtin) => [builtin.definition.name, builtin]));
  const catalogue = new Catalogue({ instance, builtins: builtinList.map(({ definition }) => definition), log });
  const open = new Map<string, OpenCall>();
  const methods = new Map([
    ['tools/call', callTool({ catalogue, builtins, runtime, config: () => config })],
    ...controlMethods(open, runtime),
  ]);
  const pipeline = new Pipeline({ instanceId, people, store, runtime, methods, open, limits, log });

  const dependencies = { instance, childLimit: new ChildLimit(limits.children), reaper: new Reaper(), limits, log };
  const sources = Object.entries(config.mcpServers)
    .filter(([, server]) => !server.disabled)
    .map(([name, server]) => new McpSource(name, server, dependencies));

  let link: GatewayLink | undefined;
  let published: Promise<unknown> = Promise.resolve();
  const refresh = (): void => {
    catalogue.rebuild(sources);
    void link?.publish();
  };
  journal.onCommitted((entries) => {
    if (link && entries.some(({ type }) => type.startsWith('person.'))) published = link.publish();
  });

  const local = await serveLocalSocket({
    path: socketPath(dir),
    limits,
    log,
    async answer({ body, inherited }) {
      if (inherited) return { failure: 'The agent restarted before it answered. Check whether the change was made.' };
      const { command, params } = z.object({ command: z.string(), params: z.unknown() }).parse(body);
      const reply = await runCommand(command, params, { instance });
      if (link?.connected) await Promise.race([published, sleep(PUBLISH_WAIT_MS, undefined, { ref: false })]);
      return reply;
    },
  });

  const dispatcher = createDispatcher();
  const manifest = (): Manifest => ({ agentVersion: VERSION, roster: people.list(), listings: catalogue.listings() });
  const started = Promise.all(sources.map((source) => source.start(() => link && refresh())));
  const ready = Promise.race([started, sleep(SOURCES_WAIT_MS, undefined, { ref: false })]).then(async () => {
    refresh();
    link = new GatewayLink({
      instanceId,
      credentials: new Credentials(enrolment, dispatcher),
      pipeline,
      manifest,
      limits,
      log,
    });
    await link.publish();
    return link.url;
  });

  return {
    ready,
    async close() {
      pipeline.drain();
      await runtime.drain(limits.drainMs);
      for (const call of open.values()) call.interrupt('time');
      await link?.close();
      local.close();
      runtime.close();
      await Promise.all([dispatcher.destroy(), ...sources.map((source) => source.close())]);
      instance.close();
    },
  };
}
