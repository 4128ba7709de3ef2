import { createHmac } from 'node:crypto';

/** A cursor is a position that only the person who was given it can use, and only in the list that it came from. */
export class Cursors {
  readonly #secret: string;

  constructor(secret: string) {
    this.#secret = secret;
  }

  seal(position: string, personId: string, list: string): string {
    const seal = createHmac('sha256', this.#secret).update(JSON.stringify(['cursor', position, personId, list]));
    return `${Buffer.from(position).toString('base64url')}.${seal.digest('base64url').slice(0, 16)}`;
  }

  open(cursor: string, personId: string, list: string): string | undefined {
    const position = Buffer.from(cursor.split('.', 1)[0] ?? '', 'base64url').toString();
    return this.seal(position, personId, list) === cursor ? position : undefined;
  }
}
