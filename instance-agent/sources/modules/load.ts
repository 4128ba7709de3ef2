import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import { Failure } from '../../../contracts/failure.ts';
import { isJsonObject } from '../../../contracts/json.ts';
import { DomainName } from '../../../contracts/record.ts';
import { LOCAL_ROLES } from '../../../contracts/roles.ts';
import type { Host } from './host.ts';
import { Content, type Kit, type Module, type ModuleTool, type QueryContext } from './kit.ts';
import { recordUsage } from './receipts.ts';
import { currentScope, idleScope } from './scope.ts';

const Schema = z.instanceof(z.ZodType, { error: 'Give a zod schema, such as z.object({})' });

/** A module may be plain JavaScript, so what it declares is checked like any other input. */
const Declared = z.strictObject({
  kind: z.enum(['query', 'mutation', 'operation'], 'Declare the tool with query(), mutation() or operation()'),
  description: z.string().min(1),
  input: Schema.default(z.object({})),
  output: Schema.optional(),
  role: z.enum(LOCAL_ROLES).optional(),
  domain: DomainName.optional(),
  run: z.custom<(input: unknown, ctx: QueryContext) => unknown>((run) => typeof run === 'function', 'Give a function'),
});
export type Declared = z.infer<typeof Declared>;

/** Imports a module and hands it the kit. Returns its tools by name. */
export async function loadModule(file: string, host: Host): Promise<Record<string, Declared>> {
  const { default: declare } = (await import(pathToFileURL(file).href)) as { default?: unknown };
  const tools: unknown = typeof declare === 'function' ? await (declare as Module)(kitFor(host)) : undefined;
  if (!isJsonObject(tools)) {
    throw new Failure('Its default export must be a function that takes the kit and returns an object of tools.');
  }
  const parsed = z.record(z.string(), Declared).safeParse(tools);
  if (!parsed.success) throw new Failure(z.prettifyError(parsed.error));
  return parsed.data;
}

function kitFor(host: Host): Kit {
  const declaring = (kind: ModuleTool['kind']) => (spec: object) => ({ ...spec, kind });
  return {
    z,
    query: declaring('query'),
    mutation: declaring('mutation'),
    operation: declaring('operation'),
    content: (...blocks) => new Content(blocks),
    usage: (receipt) => recordUsage(host, currentScope() ?? idleScope(host), receipt),
  };
}
