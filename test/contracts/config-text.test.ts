import { expect, test } from 'vitest';
import { ConfigText } from '../../contracts/config-text.ts';
import { GatewayConfig } from '../../contracts/gateway-config.ts';

const read = (text: string | Buffer) => new ConfigText('gateway.json', Buffer.from(text)).check(GatewayConfig);

test('comments, trailing commas and a byte order mark are read', () => {
  expect(read('\ufeff{ // why\n "limits": { "jsonDepth": 8, }, }').limits).toEqual({ jsonDepth: 8 });
});

test.each(['', '// nothing yet'])('the file %j means the defaults', (text) => {
  expect(read(text)).toEqual({
    allowedOrigins: [],
    issuers: [],
    passwords: true,
    invitations: { createAccounts: true },
    trustedProxy: false,
    limits: {},
  });
});

test.each([
  ['{\n"limits": {}\n"allowedOrigins": [] }', 'line 3: not valid JSON (comma expected'],
  ['{\r\n"limits": {},\r\n"limits": {} }', 'line 3: "limits" is set twice'],
  ['{ "limits": {\n"jsonDepth": -1 } }', 'line 2: limits.jsonDepth: '],
  ['{ "limits": {\n\n"jsonDept": 1 } }', 'line 3: limits.jsonDept: '],
  ['{ "allowedOrigins": [\n"https://example.com",\n7] }', 'line 3: allowedOrigins.1: '],
  ['{\n"limit": {} }', 'line 2: limit: '],
  ['[]', 'line 1: '],
])('the mistake in %j is reported at its line', (text, message) => {
  expect(() => read(text)).toThrow(`gateway.json, ${message}`);
});

test('a file in another encoding is refused by name', () => {
  expect(() => read(Buffer.from('\ufeff{}', 'utf16le'))).toThrow('gateway.json is not UTF-8');
});
