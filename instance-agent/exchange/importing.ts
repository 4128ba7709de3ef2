/* The end of an exchange that takes the documents in. */
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { done, type Outcome } from '../../contracts/calls.ts';
import type { ExchangeParams } from '../../contracts/exchange.ts';
import { type Ending, endedWith } from '../../contracts/operations.ts';
import { DocumentKey } from '../../contracts/record.ts';
import { isRefusal, type Refusal, refuse } from '../../contracts/refusals.ts';
import { structuredResult } from '../../contracts/results.ts';
import type { Transaction } from '../../journal/journal.ts';
import { attend, type Attending } from '../pipeline/attend.ts';
import type { OpenCall } from '../pipeline/open-call.ts';
import type { Call, Caller } from '../sources/source.ts';
import { checkRights, type Rulebook, RULES } from './rights.ts';
import { Staging } from './staging.ts';

/** The result counts every document that was skipped, and names this many. */
const NAMED_SKIPS = 100;

const Line = z.tuple([DocumentKey, z.int().min(1), z.unknown()]);

/** The digest is the offerer's own word, so it does not show that the lines are well formed. */
function isLine(text: string): boolean {
  try {
    return !text.includes('\n') && Line.safeParse(JSON.parse(text)).success;
  } catch {
    return false;
  }
}

export function importing(options: Rulebook & Attending) {
  const { instance, runtime, config } = options;
  const { record } = instance;
  const staging = new Staging();

  // The result tells which documents are the same as the offer's, which is a read.
  const check = (caller: Caller, ...more: string[]) =>
    checkRights(options, caller, 'exchange_import', ['record_put', 'record_get', ...more]);

  function stage({ member }: Caller, { attempt, index, lines }: ExchangeParams<'stage'>): Outcome {
    if (!lines.every(isLine)) return refuse('digest_mismatch', 'What arrived is not a snapshot.');
    return staging.add(member.id, attempt, index, lines) ?? done();
  }

  /** Only a key that was never written here is taken, so neither an edit nor a delete is ever undone. */
  function takeIn(tx: Transaction, { author }: Call, { domain, from }: ExchangeParams<'import'>, line: string) {
    const [key, revision, value] = JSON.parse(line) as z.infer<typeof Line>;
    const state = record.stateOf(domain, key);
    if (state.revision > 0)
      return { key, fate: isDeepStrictEqual(state.value, value) ? 'unchanged' : 'skipped' } as const;
    const extras = { createDomain: true, importedFrom: { ...from, revision } };
    const applied = record.apply(tx, author, { type: 'put', domain, key, value }, extras);
    return { key, fate: isRefusal(applied) ? 'skipped' : 'imported' } as const;
  }

  async function write(call: Call, params: ExchangeParams<'import'>, pages: string[][]): Promise<Ending> {
    const result = { domain: params.domain, imported: 0, unchanged: 0, skipped: 0, skippedKeys: [] as string[] };
    for (const [index, lines] of pages.entries()) {
      for (const { key, fate } of await call.commit((tx) => lines.map((line) => takeIn(tx, call, params, line)))) {
        result[fate]++;
        if (fate === 'skipped' && result.skipped <= NAMED_SKIPS) result.skippedKeys.push(key);
      }
      call.progress({ progress: index + 1, total: pages.length });
    }
    return endedWith(structuredResult(result));
  }

  /** It is an operation like any other write: journalled first, and stopped if its caller loses the right to it. */
  function start(call: OpenCall, params: ExchangeParams<'import'>): Refusal | Promise<Outcome> {
    const { id, caller, client } = call;
    const { attempt, domain, from } = params;
    const pages = staging.take(caller.member.id, attempt, from.digest);
    if (isRefusal(pages)) return pages;
    const refusal = !record.hasDomain(domain) && check(caller, 'domain_create');
    if (refusal) return refusal;
    const name = 'exchange_import';
    const callable = { name, rule: RULES[name], run: (running: Call) => write(running, params, pages) };
    const request = { id, callable, caller, client, params: { name, arguments: { domain, offerId: from.offerId } } };
    return attend(options, call, runtime.start(request, true), config().handoffSeconds * 1000);
  }

  return { check, stage, start };
}
