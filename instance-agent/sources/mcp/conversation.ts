/* Carries one call through a server to its answer: across questions, and across a task if the server makes one. */
import { setTimeout as sleep } from 'node:timers/promises';
import { CLIENT_CAPABILITIES_META_KEY, LOG_LEVEL_META_KEY } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { Question, RPC_ERRORS, RpcError } from '../../../contracts/calls.ts';
import { isJsonObject, type JsonObject } from '../../../contracts/json.ts';
import type { Definition } from '../../../contracts/manifest.ts';
import { encodeHeaderValue, mirroredParams } from '../../../contracts/mirrored.ts';
import { TASKS_EXTENSION } from '../../../contracts/tasks.ts';
import type { Answer, Call } from '../source.ts';
import { CANCEL_GRACE_MS, type Response } from './connection.ts';
import { LIST_TIMEOUT_MS, type Session } from './session.ts';

const MAX_ROUNDS = 100;

/** A server that asks for a repeat without asking anything gets it after this pause. */
const REPEAT_MS = 250;

/** A task is polled soon at first, then ever less often, down to what its server suggests. */
const FIRST_POLL_MS = 20;
const POLL_TIMEOUT_MS = 30_000;

const Questions = z.record(z.string(), Question).catch({});

export interface Conversation {
  session: Session;
  call: Call;
  method: string;
  params: JsonObject;
  /** The tool as the server listed it, for `tools/call`. */
  tool?: Definition | undefined;
  /** The answer to `roots/list` by the config. Absent where the caller is asked instead. */
  roots?: Answer | undefined;
}

/** `stopped` says that the server itself reported the work cancelled. */
export type Conclusion = Response | { stopped: true };

export function needsLegacyTask(tool: Definition | undefined): boolean {
  return isJsonObject(tool?.execution) && tool.execution.taskSupport === 'required';
}

export function converse(conversation: Conversation): Promise<Conclusion> {
  const { session, call, method, params, tool } = conversation;
  if (session.modern) return inRounds(conversation);
  return needsLegacyTask(tool)
    ? asLegacyTask(conversation)
    : session.request(method, params, { call, timeoutMs: timeoutFor(method) });
}

/** A list goes on without a source that is slow, and a request that nobody waits for must not hold its child for good. */
function timeoutFor(method: string): number | undefined {
  return method.endsWith('/list') ? LIST_TIMEOUT_MS : undefined;
}

/** Once a first request has reached the server, the loss of a later one says nothing of what ran. */
function later(response: Response): Response {
  return 'lost' in response && ['unsent', 'stale', 'unauthorized'].includes(response.lost)
    ? { lost: 'closed' }
    : response;
}

/** `tasks/result` waits for the end, and the task's questions arrive meanwhile. */
async function asLegacyTask({ session, call, method, params }: Conversation): Promise<Conclusion> {
  const created = await session.request(method, { ...params, task: {} }, { call });
  if (!('result' in created) || !isJsonObject(created.result.task)) return created;
  const { taskId } = created.result.task;
  const ended = call.cancelled === undefined ? await session.request('tasks/result', { taskId }, { call }) : undefined;
  if (ended && (call.cancelled === undefined || 'result' in ended)) return later(ended);
  await session.request('tasks/cancel', { taskId }, { timeoutMs: CANCEL_GRACE_MS });
  return { lost: 'cancelled' };
}

function metaFor({ call: { client }, params, roots }: Conversation): JsonObject {
  const declared = client.capabilities ?? {};
  // An older client cannot declare tasks, and needs none: it gets an operation.
  const extensions = client.takesRequests ? { [TASKS_EXTENSION]: {} } : declared.extensions;
  const capabilities = {
    ...declared,
    extensions,
    roots: roots ? ('result' in roots ? {} : undefined) : declared.roots,
  };
  return {
    ...(isJsonObject(params._meta) && params._meta),
    [CLIENT_CAPABILITIES_META_KEY]: capabilities,
    [LOG_LEVEL_META_KEY]: client.logLevel ?? (client.takesRequests ? 'debug' : undefined),
  };
}

function ask({ call, roots }: Conversation, key: string, question: Question): Promise<Answer> {
  return question.method === 'roots/list' && roots ? Promise.resolve(roots) : call.ask(key, question);
}

async function inRounds(conversation: Conversation): Promise<Conclusion> {
  const { session, call, method, params, tool, roots } = conversation;
  const _meta = metaFor(conversation);
  const mirrored = isJsonObject(tool?.inputSchema) ? mirroredParams(tool.inputSchema, params.arguments) : [];
  const headers = Object.fromEntries(mirrored.map(([name, value]) => [name, encodeHeaderValue(String(value))]));
  // A client may answer before it is asked. It may not name roots that way.
  const given = Object.entries(isJsonObject(call.params.inputResponses) ? call.params.inputResponses : {});
  const allowed = given.filter(([, response]) => !(roots && isJsonObject(response) && 'roots' in response));
  let repeat: JsonObject = allowed.length > 0 ? { inputResponses: Object.fromEntries(allowed) } : {};

  for (let round = 0; round < MAX_ROUNDS; round++) {
    const response = await session.request(
      method,
      { ...params, ...repeat, _meta },
      { call, headers, timeoutMs: timeoutFor(method) },
    );
    if (!('result' in response)) return round === 0 ? response : later(response);
    const { resultType, inputRequests, requestState } = response.result;
    if (resultType === 'task') return followTask(conversation, response.result, _meta);
    if (resultType !== 'input_required') return completed(response.result);

    const questions = Object.entries(Questions.parse(inputRequests));
    const answers = await Promise.all(
      questions.map(async ([key, question]) => [key, await ask(conversation, key, question)] as const),
    );
    if (questions.length === 0) await sleep(REPEAT_MS);
    // Between rounds the server does nothing, so the work has stopped.
    if (call.cancelled !== undefined) return { stopped: true };
    const inputResponses: [string, JsonObject][] = [];
    for (const [key, answer] of answers) {
      if ('error' in answer) return answer;
      inputResponses.push([key, answer.result]);
    }
    repeat = { requestState, ...(answers.length > 0 && { inputResponses: Object.fromEntries(inputResponses) }) };
  }
  return { error: { code: RPC_ERRORS.internal, message: `The server still wanted input after ${MAX_ROUNDS} rounds.` } };
}

/** Leaves out what only the 2026 wire has. What is public to the server's clients is still one tenant's here. */
function completed({ resultType: _, cacheScope: __, ...result }: JsonObject): Answer {
  return { result };
}

async function followTask(conversation: Conversation, created: JsonObject, _meta: JsonObject): Promise<Conclusion> {
  const { session, call } = conversation;
  const send = (method: string, params?: JsonObject) =>
    session.request(method, { taskId: created.taskId, ...params, _meta }, { timeoutMs: POLL_TIMEOUT_MS });
  const asked = new Set<string>();
  let giveUpAt = Infinity;
  let pollMs = FIRST_POLL_MS;
  let unanswered: Answer | undefined;
  let said = '';
  let updates = 0;
  call.expectLong();

  for (;;) {
    if ((call.cancelled !== undefined || unanswered) && giveUpAt === Infinity) {
      await send('tasks/cancel');
      [giveUpAt, pollMs] = [performance.now() + CANCEL_GRACE_MS, FIRST_POLL_MS];
    }
    const response = await send('tasks/get');
    if (!('result' in response)) return { lost: 'closed' };
    const { status, result, error, statusMessage, inputRequests, pollIntervalMs } = response.result;
    if (status === 'completed') return completed(isJsonObject(result) ? result : {});
    if (status === 'failed')
      return { error: RpcError.catch({ code: RPC_ERRORS.internal, message: 'The task failed.' }).parse(error) };
    if (status === 'cancelled') return unanswered ?? { stopped: true };
    if (performance.now() > giveUpAt) return { lost: 'cancelled' };
    if (typeof statusMessage === 'string' && statusMessage !== said)
      call.progress({ progress: ++updates, message: (said = statusMessage) });

    for (const [key, question] of Object.entries(Questions.parse(inputRequests))) {
      if (asked.has(key)) continue;
      asked.add(key);
      void ask(conversation, key, question).then(async (answer) => {
        if ('result' in answer) await send('tasks/update', { inputResponses: { [key]: answer.result } });
        else if (call.cancelled === undefined) unanswered = answer;
        pollMs = FIRST_POLL_MS;
      });
    }
    await sleep(pollMs, undefined, giveUpAt === Infinity ? { signal: call.signal } : {}).catch(() => {});
    pollMs = Math.min(pollMs * 1.5, Math.max(FIRST_POLL_MS, Math.min(Number(pollIntervalMs) || 1000, 5000)));
  }
}
