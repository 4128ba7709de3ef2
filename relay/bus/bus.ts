/** How often each thing has gone wrong since the start. */
export type BusFaults = Record<'dropped' | 'unreadable' | 'malformed' | 'unhandled', number>;

/** Carries messages between gateway replicas. It may lose any of them, so whatever must arrive is resent above it. */
export interface Bus {
  /** This replica's address: random for each process start, [A-Za-z0-9]{10}. */
  readonly replica: string;
  readonly faults: Readonly<BusFaults>;
  /** Absent where the bus needs no server. */
  readonly isConnected?: () => boolean;
  /**
   * Best effort, at most once, in order for each sender and receiver. Never throws or blocks. `text` is any well-formed
   * string up to about 1 MB. Sending to oneself works too, and needs no server.
   */
  send(replica: string, topic: string, text: string): void;
  /** One handler a topic: a second is a bug, and throws. A handler that throws is logged and harms no other message. */
  subscribe(topic: string, handler: (text: string, from: string) => void): void;
  /** Resolves when what was sent so far has been handed over or dropped. Bulk senders pace themselves with it. */
  flushed(): Promise<void>;
  /** Hands over what was sent so far. After that, nothing is sent or received. */
  close(): Promise<void>;
}
