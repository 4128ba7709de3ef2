import { pino } from 'pino';
import { Client } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { GatewayConfig } from '../../contracts/gateway-config.ts';
import { DEFAULT_LIMITS } from '../../contracts/limits.ts';
import { createServer, listen } from '../../gateway/server.ts';

const CALLERS = 200;

test('a crowd of new connections is let in before busy ones have each been served as many times', async () => {
  const app = createServer(GatewayConfig.parse({}), DEFAULT_LIMITS, pino({ enabled: false }));
  const url = await listen(app, { host: '127.0.0.1', port: 0 });
  onTestFinished(() => app.close());
  const connect = () => Array.from({ length: CALLERS }, () => new Client(url));
  const ask = async (client: Client) => (await client.request({ method: 'GET', path: '/healthz' })).body.dump();
  const busy = connect();
  await Promise.all(busy.map(ask));

  const crowd = { isWaiting: true, servedMeanwhile: 0 };
  const load = busy.map(async (client) => {
    for (; crowd.isWaiting; crowd.servedMeanwhile++) await ask(client);
  });
  await Promise.all(connect().map(ask));
  crowd.isWaiting = false;
  await Promise.all(load);

  expect(crowd.servedMeanwhile / CALLERS).toBeLessThan(20);
});
