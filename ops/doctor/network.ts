import type { Dispatcher } from 'undici';
import { describeError, Failure } from '../../contracts/failure.ts';
import type { Probe } from '../../contracts/probe.ts';
import { tlsTroubleOf } from '../../relay/tls-trouble.ts';
import { type Check, type Finding, ok, problem, skipped } from './findings.ts';
import { fetchProbe, type Heard, openWay, type Way } from './probe.ts';

/** In the order that a request meets them. */
const CHECKS: Check[] = ['proxy', 'tls', 'url', 'buffering', 'clock'];

/** Well above the time that a buffered probe takes to arrive. */
const CLOCK_TOLERANCE_SECONDS = 30;

/** Checks the way from this machine to a gateway. If one answers, `onReached` adds what only its caller can judge. */
export async function checkNetwork(
  gatewayUrl: string,
  onReached: (probe: Probe, dispatcher: Dispatcher) => Finding[] | Promise<Finding[]>,
): Promise<Finding[]> {
  let way: Way;
  try {
    way = openWay();
  } catch {
    return stoppedBy(problem('proxy', 'proxy_invalid', 'A proxy variable does not hold an http or https URL.'));
  }
  try {
    const heard = await fetchProbe(gatewayUrl, way.dispatcher);
    const passed = [judgeProxy(way), judgeTls(gatewayUrl)];
    const { probe, status } = heard;
    if (probe)
      return [...passed, ...judgeStream(gatewayUrl, probe, heard), ...(await onReached(probe, way.dispatcher))];
    const detail = `${gatewayUrl} answered HTTP ${status}, and not as a working gateway does.`;
    return stoppedBy(problem('url', 'url_not_gateway', detail, { status }), passed);
  } catch (error) {
    const cause = explain(error, gatewayUrl, way);
    return stoppedBy(cause, cause.check === 'proxy' ? [] : [judgeProxy(way)]);
  } finally {
    await way.dispatcher.destroy();
  }
}

function stoppedBy(cause: Finding, passed: Finding[] = []): Finding[] {
  return CHECKS.map(
    (name) => [cause, ...passed].find(({ check }) => check === name) ?? skipped(name, 'No gateway was reached.'),
  );
}

function explain(error: unknown, gatewayUrl: string, { proxy }: Way): Finding {
  const cause = describeError(error);
  if (proxy?.reached === false) return problem('proxy', 'proxy_unreachable', `${proxy.host}: ${cause}.`);
  const status = Number(/Proxy response \((\d+)\)/.exec(cause)?.[1]);
  if (proxy && status) return problem('proxy', 'proxy_refused', `${proxy.host} answered HTTP ${status}.`, { status });
  if (error instanceof Failure) return problem('url', 'url_not_gateway', cause);
  const code = tlsTroubleOf(error);
  const detail = `${gatewayUrl}: ${cause.trim()}.`;
  return code ? problem('tls', code, detail) : problem('url', 'url_unreachable', detail);
}

function judgeProxy({ proxy }: Way): Finding {
  const detail = proxy ? `Requests go through ${proxy.host}.` : 'Requests go direct.';
  return ok('proxy', detail, { proxied: proxy !== undefined });
}

function judgeTls(gatewayUrl: string): Finding {
  const { NODE_TLS_REJECT_UNAUTHORIZED, NODE_EXTRA_CA_CERTS } = process.env;
  if (!gatewayUrl.startsWith('https:')) return skipped('tls', 'The URL is plain HTTP.');
  if (NODE_TLS_REJECT_UNAUTHORIZED === '0') return problem('tls', 'tls_unchecked', 'Any certificate is accepted.');
  return ok('tls', 'The certificate is trusted.', { extraCa: Boolean(NODE_EXTRA_CA_CERTS) });
}

function judgeStream(gatewayUrl: string, { now }: Probe, { buffered }: Heard): Finding[] {
  const aheadSeconds = Math.round((Date.now() - now) / 1000);
  const gap = `${Math.abs(aheadSeconds)} s ${aheadSeconds > 0 ? 'ahead of' : 'behind'}`;
  return [
    ok('url', `A gateway answers at ${gatewayUrl}.`),
    buffered
      ? problem('buffering', 'buffered', 'Something on the way holds streams back, which slows calls and progress.')
      : ok('buffering', 'Streams arrive as they are sent.'),
    Math.abs(aheadSeconds) > CLOCK_TOLERANCE_SECONDS
      ? problem('clock', 'clock_off', `This clock is ${gap} the gateway's.`, { aheadSeconds })
      : ok('clock', "This clock agrees with the gateway's.", { aheadSeconds }),
  ];
}
