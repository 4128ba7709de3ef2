import { createHmac } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import { type Dispatcher, request } from 'undici';
import type { Enrolment } from '../link/enrolment.ts';
import { CONSOLE_PATHS } from '../../contracts/console-api.ts';
import type { Entry } from '../../contracts/entry.ts';
import { describeError } from '../../contracts/failure.ts';
import type { AgentConfig } from '../config/schema.ts';
import type { Instance } from '../instance.ts';
import { AGENT } from './reports.ts';
import type { Runtime } from './runtime.ts';

const TIMEOUT_MS = 10_000;
const RETRY_PAUSES_MS = [0, 1000, 10_000];
const MAX_WAITING = 1000;

type Webhook = NonNullable<AgentConfig['webhook']>;

interface Notice {
  event: string;
  operationId: string;
}

export interface WebhookOptions {
  enrolment: Pick<Enrolment, 'name' | 'gatewayUrl'>;
  instance: Instance;
  runtime: Runtime;
  config: () => AgentConfig;
  dispatcher: Dispatcher;
  log: Logger;
}

/** Tells the owner's webhook that a call waits for approval, or that one which was handed off has ended. */
export function startWebhook(options: WebhookOptions): { stop(): void } {
  const {
    enrolment: { name, gatewayUrl },
    instance: { journal, operations },
    runtime,
    config,
    dispatcher,
    log,
  } = options;
  const queue = pLimit(4);
  const stopping = new AbortController();
  const remember = journal.db.prepare('INSERT INTO unsent_notices VALUES (?, ?)');
  const forget = journal.db.prepare('DELETE FROM unsent_notices WHERE seq = ?');

  /** Arguments and results stay on the instance. `text` is the field that chat services show. */
  function noticeOf({ type, at, actor, operationId = '', data: { tool, status } }: Entry) {
    const waits = type === 'call.started' && status === 'awaiting_approval';
    if (!waits && !(type === 'call.finished' && runtime.live.get(operationId)?.handedOff)) return undefined;
    const what = `${String(tool)}, called by ${actor?.name} on ${name},`;
    const text = waits
      ? `${what} waits for approval: ${gatewayUrl}${CONSOLE_PATHS.views}/instances/${name}/approvals/${operationId}`
      : `${what} has ended: ${String(status)}.`;
    const inert = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
    return {
      event: waits ? 'approval.requested' : 'operation.ended',
      at,
      instance: name,
      operationId,
      tool,
      status,
      actor,
      text: inert,
    };
  }

  /** Signed as Standard Webhooks has it. */
  async function post({ url, headers, secret }: Webhook, id: string, body: string): Promise<void> {
    const timestamp = String(Math.floor(Date.now() / 1000));
    const key = secret?.startsWith('whsec_') ? Buffer.from(secret.slice('whsec_'.length), 'base64') : secret;
    const signature = key && `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`;
    const signed = { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signature };
    const signal = AbortSignal.any([stopping.signal, AbortSignal.timeout(TIMEOUT_MS)]);
    const response = await request(url, {
      dispatcher,
      method: 'POST',
      headers: { ...headers, ...signed, 'content-type': 'application/json' },
      body,
      signal,
    });
    await response.body.dump();
    if (response.statusCode >= 300) throw new Error(`it answered HTTP ${response.statusCode}`);
  }

  async function deliver(webhook: Webhook, notice: Notice): Promise<string | undefined> {
    let problem: string | undefined;
    for (const pauseMs of RETRY_PAUSES_MS) {
      await sleep(pauseMs, undefined, { signal: stopping.signal });
      problem = await post(
        webhook,
        `${notice.operationId}-${notice.event.replace('.', '-')}`,
        JSON.stringify(notice),
      ).then(() => undefined, describeError);
      if (problem === undefined) break;
    }
    return problem;
  }

  /** `seq` is that of the entry which the notice tells of. It stays stored if the agent stops or the disk is full. */
  async function notify(seq: number, notice: Notice, webhook: Webhook): Promise<void> {
    const { event, operationId } = notice;
    const problem = queue.pendingCount < MAX_WAITING ? await queue(deliver, webhook, notice) : 'too many are waiting';
    if (problem && stopping.signal.aborted) return;
    if (problem) log.warn({ callId: operationId }, `The webhook was not told of ${event}: ${problem}.`);
    await journal.commit((tx) => {
      forget.run(seq);
      tx.append({ ...AGENT, operationId, type: problem ? 'webhook.failed' : 'webhook.sent', data: { event } });
    });
  }

  const unsent = journal.db.prepare<[], { seq: number; json: string }>('SELECT * FROM unsent_notices ORDER BY seq');
  for (const { seq, json } of unsent.all()) {
    const { webhook } = config();
    const notice = JSON.parse(json) as Notice;
    const decided =
      notice.event === 'approval.requested' && operations.get(notice.operationId)?.status !== 'awaiting_approval';
    const sending = webhook && !decided ? notify(seq, notice, webhook) : journal.commit(() => forget.run(seq));
    sending.catch(() => {});
  }

  const unsubscribe = journal.onCommitted((entries) => {
    const { webhook } = config();
    if (!webhook) return;
    for (const entry of entries) {
      const notice = noticeOf(entry);
      if (!notice) continue;
      const remembering = journal.commit(() => remember.run(entry.seq, JSON.stringify(notice)));
      void Promise.allSettled([remembering, notify(entry.seq, notice, webhook)]);
    }
  });
  return {
    stop() {
      unsubscribe();
      stopping.abort();
    },
  };
}
