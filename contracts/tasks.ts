import { isJsonObject, type JsonObject } from './json.ts';

export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks';

export function declaresTasks(capabilities: JsonObject | undefined): boolean {
  return isJsonObject(capabilities?.extensions) && TASKS_EXTENSION in capabilities.extensions;
}

/** An operation as a task. Its id never expires, since the journal keeps it. */
export function taskOf(operationId: string, createdAt: string, lastUpdatedAt = createdAt) {
  return { taskId: operationId, status: 'working', createdAt, lastUpdatedAt, ttlMs: null, pollIntervalMs: 1000 };
}
