import { hash } from 'node:crypto';
import { isJsonObject } from '../../../contracts/json.ts';
import { type ApiDocument, eachReference } from './document.ts';
import type { Entry } from './operations.ts';

function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) =>
    isJsonObject(item) ? Object.fromEntries(Object.entries(item).toSorted(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/**
 * Digests what a review of an operation covers: its words, which a model will read, and all that shapes its request.
 * It is taken of the document's own text, so that it does not change with Postern's way of converting that.
 */
export class Digests {
  readonly #document: ApiDocument;
  readonly #referred = new Map<string, { digest: string; refs: string[] }>();

  constructor(document: ApiDocument) {
    this.#document = document;
  }

  of({ key, at, item, definition }: Entry): string {
    const { summary, description, parameters, requestBody, consumes = this.#document.root.consumes } = definition;
    const own = this.#digest([key, summary, description, item.parameters, parameters, requestBody, consumes]);
    const reached = new Set(own.refs);
    const digests: string[] = [];
    for (const ref of reached) {
      let referred = this.#referred.get(ref);
      if (!referred) this.#referred.set(ref, (referred = this.#digest(this.#document.target(ref, at))));
      digests.push(`${ref} ${referred.digest}`);
      for (const next of referred.refs) reached.add(next);
    }
    return hash('sha256', [own.digest, ...digests.toSorted()].join('\n')).slice(0, 32);
  }

  #digest(node: unknown): { digest: string; refs: string[] } {
    const refs: string[] = [];
    eachReference(node, (ref) => refs.push(ref));
    return { digest: hash('sha256', sortedJson(node)), refs };
  }
}
