import {
  MissingRequiredClientCapabilityError,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import { declaresTasks, TASKS_EXTENSION } from '../../contracts/tasks.ts';
import type { ExchangeOf } from './exchange.ts';
import { plainResult, withAnswers } from './outcomes.ts';

const TaskParams = z.looseObject({ taskId: z.string() });

/** Serves the Tasks extension to requests that declare it. The agent checks whose task it is. */
export function installTasks(server: Server, exchangeOf: ExchangeOf): void {
  for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel']) {
    server.setRequestHandler(method, { params: TaskParams }, async (params, context) => {
      const exchange = exchangeOf(context);
      if (!declaresTasks(exchange.peer.client.capabilities)) {
        throw new MissingRequiredClientCapabilityError({
          requiredCapabilities: { extensions: { [TASKS_EXTENSION]: {} } },
        });
      }
      if (context.mcpReq.droppedInputResponseKeys) {
        throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'Each entry of inputResponses must be a bare result.');
      }
      return plainResult(await exchange.relay(method, withAnswers(params, context)));
    });
  }
}
