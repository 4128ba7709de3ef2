import type { Dispatcher } from 'undici';
import { DATA_FILES } from '../../contracts/data-files.ts';
import { describeError, Failure } from '../../contracts/failure.ts';
import { PROBE_PATH, Standing } from '../../contracts/probe.ts';
import type { ConfigOrigin } from '../../instance-agent/config/load.ts';
import type { SourceState } from '../../instance-agent/config/overview.ts';
import { type Enrolment, readEnrolment } from '../../instance-agent/link/enrolment.ts';
import { commandInstance } from '../../instance-agent/owner/client.ts';
import { Credentials, readRefusal } from '../../relay/agent/credentials.ts';
import { checkDisk } from './disk.ts';
import { type Finding, ok, problem, skipped } from './findings.ts';
import { checkNetwork } from './network.ts';

export async function examineAgent(dir: string, origin: ConfigOrigin): Promise<Finding[]> {
  const disk = checkDisk(dir, [DATA_FILES.enrolment, DATA_FILES.instance, DATA_FILES.login, 'agent.env']);
  let enrolment: Enrolment;
  try {
    enrolment = readEnrolment(dir);
  } catch (error) {
    return [...disk, problem('channel', 'not_joined', describeError(error))];
  }
  const { findings, running } = await checkServing(dir, origin);
  const network = await checkNetwork(enrolment.gatewayUrl, async (_, dispatcher) => [
    await checkChannel(enrolment, dispatcher, running),
  ]);
  return [...findings, ...disk, ...network];
}

/** A running agent is asked. A stopped one's sources are started for a moment, as `postern tools` does. */
async function checkServing(dir: string, origin: ConfigOrigin): Promise<{ findings: Finding[]; running: boolean }> {
  try {
    const { file, problems, sources, tools, running } = await commandInstance(dir, 'tools.overview', origin);
    const config = problems.map((message) => problem('config', 'config_invalid', message));
    if (config.length === 0) config.push(ok('config', `${file} gives ${tools.length} tools.`, { tools: tools.length }));
    const states = sources.length > 0 ? sources.map(judgeSource) : [skipped('sources', 'There are none.')];
    return { findings: [...config, ...states], running };
  } catch (error) {
    const cause =
      error instanceof Failure
        ? problem('config', 'config_invalid', error.message)
        : problem('store', 'store_unusable', `${DATA_FILES.instance}: ${describeError(error)}.`);
    return { findings: [cause, skipped('sources', 'They could not be tried.')], running: false };
  }
}

function judgeSource({ name, state, detail }: SourceState): Finding {
  const said = [`${name} is ${state.replace('_', ' ')}.`, detail].filter(Boolean).join('\n');
  if (state === 'disabled') return skipped('sources', said);
  return state === 'ready' ? ok('sources', said) : problem('sources', `source_${state}`, said);
}

/** Proves the key without opening a channel, which would displace that of a running agent. */
async function checkChannel(enrolment: Enrolment, dispatcher: Dispatcher, running: boolean): Promise<Finding> {
  const credentials = new Credentials(enrolment, dispatcher);
  const request = { body: '{}', contentType: 'application/json', timeoutMs: 10_000 };
  const { status, text } = await credentials.post(credentials.url(PROBE_PATH), request);
  const refusal = readRefusal(text);
  if (refusal) return problem('channel', 'key_refused', refusal.refused);
  if (status !== 200) return problem('url', 'url_not_gateway', `A POST was answered HTTP ${status}.`, { status });
  const { connected } = Standing.parse(JSON.parse(text));
  const figures = { running, connected };
  if (running && !connected) return problem('channel', 'not_connected', 'The agent runs without a channel.', figures);
  if (running) return ok('channel', 'The agent is running and connected.', figures);
  const elsewhere = connected ? ' It has lately had a channel from an agent with this key.' : '';
  return ok('channel', `The agent is stopped. The gateway accepts its key.${elsewhere}`, figures);
}
