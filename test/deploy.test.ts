import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { METRICS, type MetricSpec } from '../gateway/metrics/names.ts';
import { readGatewayConfig } from '../ops/commands/gateway-config.ts';
import { PROBLEMS } from '../ops/doctor/findings.ts';

const read = (path: string) => readFileSync(new URL(`../${path}`, import.meta.url), 'utf8');

interface Rule {
  alert: string;
  expr: string;
  annotations: { runbook: string };
}

const rules = (parse(read('ops/deploy/alerts.yaml')) as { groups: { rules: Rule[] }[] }).groups.flatMap(
  (group) => group.rules,
);

const series = Object.entries<MetricSpec>(METRICS).flatMap(([name, { label }]) => [
  name,
  ...(label?.values.map((value) => `${name}{${label.name}="${value}"}`) ?? []),
]);

test.each(rules)('$alert names only metrics, labels and a runbook section that exist', ({ expr, annotations }) => {
  const named = expr.replaceAll('!=', '=').match(/postern_\w+(\{.*?\})?/g) ?? [];

  expect(named.filter((name) => !series.includes(name))).toEqual([]);
  expect(read('FLEET_OPS.md')).toMatch(new RegExp(`^#+ ${annotations.runbook.replaceAll('-', ' ')}$`, 'im'));
});

test('the Compose file demands its passwords, and publishes no port but those of Caddy', () => {
  const text = read('ops/deploy/compose.yaml');
  const { services } = parse(text) as { services: Record<string, { ports?: string[] }> };

  expect(text.match(/(?<=\$\{)\w+_PASSWORD:./g)).toEqual(['POSTGRES_PASSWORD:?', 'REDIS_PASSWORD:?']);
  expect(Object.keys(services).filter((name) => services[name]?.ports)).toEqual(['caddy']);
});

test("the Compose file's gateway.json is valid", () => {
  const { config } = readGatewayConfig(fileURLToPath(new URL('../ops/deploy', import.meta.url)));

  expect(config.trustedProxy).toBe('uniquelocal');
});

test("networks.md gives every code of doctor's under its check", () => {
  const rows = [...read('docs/networks.md').matchAll(/^\| `(\w+)` .*\|(.*)\|$/gm)];
  const documented = rows.map(([, check, codes = '']) => [check, codes.match(/(?<=`)[a-z_]+(?=`)/g)]);

  expect(documented).toEqual(Object.entries(PROBLEMS).map(([check, codes]) => [check, Object.keys(codes)]));
});
