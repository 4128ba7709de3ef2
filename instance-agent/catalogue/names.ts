import { hash } from 'node:crypto';

const MAX_NAME_LENGTH = 64;
const SUFFIX_DIGITS = 8;

export interface Named {
  source: string;
  /** The name that the source uses. */
  original: string;
  /** That name behind the source's prefix. */
  wanted: string;
}

/** Which source's tool each public name has been given to. */
export type Claims = Record<string, [source: string, original: string, wanted: string]>;

/**
 * Gives tools public names that every client accepts. A name stays with its tool for as long as the source is
 * configured, even while the tool is away, so a call never reaches another tool than the one that was listed.
 */
export class Names {
  readonly #owners = new Map<string, Claims[string]>();
  readonly #names = new Map<string, string>();
  readonly #reserved: ReadonlySet<string>;

  constructor(claims: Claims, reserved: ReadonlySet<string>) {
    this.#reserved = reserved;
    for (const [name, owner] of Object.entries(claims)) if (!reserved.has(name)) this.#give(name, owner);
  }

  get claims(): Claims {
    return Object.fromEntries(this.#owners);
  }

  isTaken(name: string): boolean {
    return this.#owners.has(name) || this.#reserved.has(name);
  }

  /** Names the tools that have no name yet. Those whose own name is legal choose first, then the order decides. */
  claim(tools: readonly Named[]): void {
    const isLegal = ({ wanted }: Named): boolean => legal(wanted) === wanted;
    for (const tool of [...tools.filter(isLegal), ...tools]) this.of(tool);
  }

  of({ source, original, wanted }: Named): string {
    const owner: Claims[string] = [source, original, wanted];
    const known = this.#names.get(JSON.stringify(owner));
    if (known !== undefined) return known;
    let name = legal(wanted);
    for (let attempt = 0; name.length > MAX_NAME_LENGTH || this.isTaken(name); attempt++) {
      const suffix = hash('sha256', JSON.stringify([source, original, attempt])).slice(0, SUFFIX_DIGITS);
      name = `${legal(wanted).slice(0, MAX_NAME_LENGTH - SUFFIX_DIGITS - 1)}_${suffix}`;
    }
    return this.#give(name, owner);
  }

  /** Frees the names of sources that are gone, or that now have another prefix. */
  keepOnly(prefixes: ReadonlyMap<string, string>): void {
    for (const [name, owner] of this.#owners) {
      const [source, original, wanted] = owner;
      if (prefixes.has(source) && prefixes.get(source) + original === wanted) continue;
      this.#owners.delete(name);
      this.#names.delete(JSON.stringify(owner));
    }
  }

  #give(name: string, owner: Claims[string]): string {
    this.#owners.set(name, owner);
    this.#names.set(JSON.stringify(owner), name);
    return name;
  }
}

function legal(name: string): string {
  return name.replaceAll(/[^\w-]/gu, '_') || '_';
}
