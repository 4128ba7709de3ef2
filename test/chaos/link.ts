import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onCleanUp } from '../harness/scratch.ts';

/** A stretch of network on loopback, which can fail. */
export class Link {
  readonly #sockets = new Set<Socket>();
  readonly #target: URL;
  readonly #server = createServer({ noDelay: true }, (socket) => this.#carry(socket));
  #state: 'open' | 'cut' | 'stalled' = 'open';

  private constructor(target: string) {
    this.#target = new URL(target);
  }

  static async to(target: string): Promise<Link> {
    const link = new Link(target);
    await once(link.#server.listen(0, '127.0.0.1'), 'listening');
    onCleanUp(() => {
      link.#server.close();
      link.cut();
    });
    return link;
  }

  /** The target's URL, by way of this link. */
  get url(): string {
    const { port } = this.#server.address() as AddressInfo;
    return Object.assign(new URL(this.#target), { port }).href.replace(/\/$/, '');
  }

  /** Ends every connection with whatever is on its way, and each new one. */
  cut(): void {
    this.#state = 'cut';
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Holds every byte back and closes nothing. They arrive late, once it is mended. */
  stall(): void {
    this.#state = 'stalled';
    for (const socket of this.#sockets) socket.pause();
  }

  mend(): void {
    this.#state = 'open';
    for (const socket of this.#sockets) socket.resume();
  }

  #carry(near: Socket): void {
    if (this.#state === 'cut') return void near.destroy();
    const far = connect({ host: this.#target.hostname, port: Number(this.#target.port), noDelay: true });
    this.#pass(near, far);
    this.#pass(far, near);
  }

  /** `pipe` would resume a stalled socket by itself. */
  #pass(from: Socket, to: Socket): void {
    this.#sockets.add(from);
    from.on('data', (bytes) => to.write(bytes));
    from.on('error', () => {});
    from.on('close', () => {
      this.#sockets.delete(from);
      to.end();
    });
    if (this.#state === 'stalled') from.pause();
  }
}
