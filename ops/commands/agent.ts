import { startAgent } from '../../instance-agent/agent.ts';
import { readDocument } from '../../instance-agent/config/document.ts';
import { type ConfigOrigin, readConfig } from '../../instance-agent/config/load.ts';
import { type Enrolment, hasJoinedWith, joinGateway } from '../../instance-agent/link/enrolment.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import { requireTls } from '../../relay/redirects.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print } from '../cli/output.ts';
import { configOrigin } from './config-origin.ts';
import { dataFolder } from './data-folder.ts';
import { closeOnSignal, createLog, type ServerOptions } from './serving.ts';

interface JoinOptions extends CommonOptions {
  allowHttp?: true;
}

function enrol(link: URL, options: JoinOptions): Promise<Enrolment> {
  requireTls(link, options);
  return joinGateway(dataFolder(options), link, createDispatcher(), options);
}

export async function agentJoin(link: URL, options: JoinOptions): Promise<void> {
  const { name, gatewayUrl } = await enrol(link, options);
  print(
    options,
    { instance: name, gateway: gatewayUrl },
    `Joined ${gatewayUrl} as "${name}". Now run "postern agent start".`,
  );
}

/** Where the config is. A malformed one is refused here, before a join link is spent or a server started. */
export function checkedConfig(options: CommonOptions & { config?: string }): ConfigOrigin {
  const origin = configOrigin(options);
  readDocument(origin.file, readConfig(origin));
  return origin;
}

export async function agentStart(
  options: ServerOptions & JoinOptions & { config?: string; join?: URL },
): Promise<void> {
  const log = createLog(options);
  const dir = dataFolder(options);
  const origin = checkedConfig(options);
  if (options.join && !hasJoinedWith(dir, options.join)) await enrol(options.join, options);
  const agent = await startAgent({ dir, origin, log });
  closeOnSignal(() => agent.close(), log);
  const url = await agent.ready;
  print(options, { event: 'ready', url }, `Serving at ${url}`);
}
