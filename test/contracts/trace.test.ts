import { expect, test } from 'vitest';
import { traceIn } from '../../contracts/trace.ts';

const traceparent = '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01';

test.each([
  traceparent.toUpperCase(),
  `${traceparent}-more`,
  `${traceparent}\n`,
  traceparent.replace('00', 'ff'),
  traceparent.replace(/\w{32}/, '0'.repeat(32)),
  traceparent.replace(/-\w{16}-/, `-${'0'.repeat(16)}-`),
  7,
])('%j is no traceparent, and takes its state with it', (bad) => {
  expect(traceIn({ traceparent: bad, tracestate: 'a=1' })).toBeUndefined();
});

test('a later version may have more fields', () => {
  const later = { traceparent: `${traceparent.replace('00', '01')}-more`, tracestate: 'a=1, b@c=2' };

  expect(traceIn(later)).toEqual(later);
});

test.each(['a=1\r\nx-admin: 1', 'a=é', 'A=1', '', 'a=1,'.repeat(33)])('the state %j is left out', (tracestate) => {
  expect(traceIn({ traceparent, tracestate })).toEqual({ traceparent });
});
