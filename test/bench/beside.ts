/* A second driver, in a process of its own so that its large replies do not delay the first one's clock. */
import { on } from 'node:events';
import { type Call, EchoClient, type Endpoint, type Revision } from './client.ts';

export interface Orders {
  endpoint: Endpoint;
  revision: Revision;
  call: Call;
}

const { endpoint, revision, call } = JSON.parse(process.argv[2] ?? '') as Orders;
const client = await EchoClient.open(endpoint, revision, call);
process.on('disconnect', () => process.exit()).send?.('ready');

for await (const [seconds] of on(process, 'message') as AsyncIterable<[number]>) {
  const start = performance.now();
  let calls = 0;
  for (; performance.now() < start + seconds * 1000; calls++) await client.call();
  process.send?.((calls * 1000) / (performance.now() - start));
}
