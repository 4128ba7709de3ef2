import { pino } from 'pino';
import { expect, test } from 'vitest';
import { createInProcessNetwork } from '../../relay/bus/in-process.ts';
import { Forwarder } from '../../relay/hub/forwarder.ts';

const PACKET = 'x'.repeat(256 * 1024);

test('an instance that makes addresses up is cut off, while other instances and real replicas are served', async () => {
  const network = createInProcessNetwork(pino({ enabled: false }));
  const [near, far] = [network.join(), network.join()];
  const forwarder = new Forwarder(near);
  const arrived: string[] = [];
  far.subscribe('hail', (_, asker) => far.send(asker, 'here', ''));
  far.subscribe('up', (text) => arrived.push(text));

  const passed = Array.from({ length: 100 }, (_, index) => forwarder.pass('flooder', `nobody${index}`, PACKET));

  expect(passed.filter(Boolean)).toHaveLength(16);
  expect(forwarder.pass('other', 'nobody', PACKET)).toBe(true);
  await expect.poll(() => forwarder.pass('flooder', far.replica, 'later')).toBe(true);
  await expect.poll(() => arrived).toEqual(['flooder later']);
});
