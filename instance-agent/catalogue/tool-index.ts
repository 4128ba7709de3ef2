import MiniSearch from 'minisearch';
import type { Definition } from '../../contracts/manifest.ts';

/** Names are written in camel case or with underscores, and people search by their words, in either number. */
function tokenize(text: string): string[] {
  const words = text
    .replaceAll(/(\p{Ll}|\d)(\p{Lu})/gu, '$1 $2')
    .toLowerCase()
    .split(/[^\p{L}\p{N}]+/u);
  return words
    .filter(Boolean)
    .map((word) => (word.length > 3 ? word.replace(/ies$/, 'y').replace(/(?<!s)s$/, '') : word));
}

export function firstLine({ description }: Definition): string {
  return typeof description === 'string' ? (description.split('\n', 1)[0] ?? '').slice(0, 200) : '';
}

/** Full-text search over one list of tools. It is built on the first search. */
export class ToolIndex {
  readonly #definitions: Definition[];
  #index: MiniSearch | undefined;

  constructor(definitions: Definition[]) {
    // A server may list a name twice, which the index would refuse.
    this.#definitions = [...new Map(definitions.map((definition) => [definition.name, definition])).values()];
  }

  search(query: string): { name: string; score: number }[] {
    if (!this.#index) {
      const searchOptions = {
        boost: { name: 2, summary: 3 },
        prefix: (term: string) => term.length > 2,
        fuzzy: (term: string) => term.length > 4 && 1,
      };
      this.#index = new MiniSearch({
        idField: 'name',
        fields: ['name', 'summary', 'description'],
        tokenize,
        searchOptions,
      });
      this.#index.addAll(
        this.#definitions.map((definition) => ({
          name: definition.name,
          summary: firstLine(definition),
          description: definition.description,
        })),
      );
    }
    return this.#index.search(query).map(({ id, score }) => ({ name: String(id), score }));
  }
}
