import { Failure } from '../../contracts/failure.ts';
import { startAgent } from '../../instance-agent/agent.ts';
import { readDocument } from '../../instance-agent/config/document.ts';
import { type ConfigOrigin, readConfig } from '../../instance-agent/config/load.ts';
import { type Enrolment, findEnrolment, hasJoinedWith, joinGateway } from '../../instance-agent/link/enrolment.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import { requireTls } from '../../relay/redirects.ts';
import type { CommonOptions } from '../cli/command.ts';
import { print } from '../cli/output.ts';
import { configOrigin } from './config-origin.ts';
import { dataFolder } from './data-folder.ts';
import { serveUntilSignal, createLog, type ServerOptions } from './serving.ts';

export interface JoinOptions extends CommonOptions {
  allowHttp?: true;
  name?: string;
  rejoin?: true;
}

/** `url` is a join link, or the gateway's own URL, at which the owner then signs in. */
async function enrol(url: URL, options: JoinOptions): Promise<Enrolment> {
  requireTls(url, options);
  const dir = dataFolder(options);
  if (url.pathname !== '/') {
    if (options.name === undefined && !options.rejoin) return joinGateway(dir, url, createDispatcher(), options);
    throw new Failure('A join link already says which instance it is for. Leave out --name and --rejoin.');
  }
  const { machineName, signInForLink } = await import('./agent-sign-in.ts');
  const wanted = { name: options.name ?? findEnrolment(dir)?.name ?? machineName(), rejoin: options.rejoin ?? false };
  return joinGateway(dir, () => signInForLink(url.origin, wanted, options), createDispatcher(), options);
}

/** Acts on `--join`, unless that has been done. */
export async function ensureJoined(options: JoinOptions & { join?: URL }): Promise<void> {
  if (options.join && !hasJoinedWith(dataFolder(options), options.join)) await enrol(options.join, options);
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
  await ensureJoined(options);
  const agent = await startAgent({ dir, origin, log });
  serveUntilSignal(() => agent.close(), log);
  const url = await agent.ready;
  print(options, { event: 'ready', url }, `Serving at ${url}`);
}
