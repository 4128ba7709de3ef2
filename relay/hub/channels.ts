import type { Writable } from 'node:stream';
import type { Logger } from 'pino';
import type { JsonObject } from '../../contracts/json.ts';
import type { Limits } from '../../contracts/limits.ts';
import type { Bus } from '../bus/bus.ts';
import { Channel, type DisconnectCause } from './channel.ts';

/** A channel that the store no longer gives to this replica is closed within this time. */
const RECHECK_MS = 1000;

/** Each channel held adds this much to the window over which the agents return. */
const RETURN_SPREAD_MS_EACH = 2;

/** The shared record of which replica holds each instance's channel. It outlives the bus, and its epochs never rewind. */
export interface Presence {
  /** Atomically moves the instance from `epoch` to the next one. False if it was not at `epoch`. */
  claim(instanceId: string, epoch: number, replica: string, agent: Claimant): Promise<boolean>;
  release(instanceId: string, epoch: number): Promise<void>;
  releaseAll(replica: string): Promise<void>;
  claimant(instanceId: string): Promise<string | null>;
  heldBy(replica: string): Promise<{ id: string; epoch: number }[]>;
  touch(replica: string): Promise<void>;
}

/** What is kept of the agent that opens a channel. */
export interface Claimant {
  boot: string;
  folder: string;
  soleSince: number;
}

/** An agent that has proved its key. */
export interface Arrival {
  instanceId: string;
  epoch: number;
  agent: Claimant;
  greeting: JsonObject;
}

/** A channel began or, with `cause`, ended. */
export interface ChannelEvent {
  instanceId: string;
  epoch: number;
  cause?: DisconnectCause;
}

interface ChannelsOptions {
  onChannel?: ((event: ChannelEvent) => void) | undefined;
  bus: Bus;
  presence: Presence;
  onChange: (instanceId: string) => void;
  maxBulkUnits: number;
  limits: Limits;
  log: Logger;
}

/** The channels that this replica holds. */
export class Channels {
  readonly disconnects: Record<DisconnectCause, number> = {
    closed: 0,
    silent: 0,
    replaced: 0,
    unclaimed: 0,
    drained: 0,
  };
  readonly #held = new Map<string, Channel>();
  readonly #options: ChannelsOptions;
  readonly #timers: NodeJS.Timeout[];

  constructor(options: ChannelsOptions) {
    const { bus, limits } = options;
    this.#options = options;
    this.#timers = [
      setInterval(() => void this.#guarded(this.#recheck()), RECHECK_MS),
      setInterval(() => void this.#guarded(this.#beat()), limits.heartbeatMs),
    ];
    bus.subscribe('locate', (instanceId, asker) => {
      const channel = this.#held.get(instanceId);
      channel?.watchers.add(asker);
      if (channel) bus.send(asker, 'holding', `${instanceId} ${channel.epoch} ${channel.boot}`);
      else bus.send(asker, 'gone', instanceId);
    });
  }

  get size(): number {
    return this.#held.size;
  }

  get(instanceId: string): Channel | undefined {
    return this.#held.get(instanceId);
  }

  /** `open` gives the stream to write into, and is called only once the channel is the instance's. */
  async accept({ instanceId, epoch, agent, greeting }: Arrival, open: () => Writable): Promise<boolean> {
    const { bus, presence, limits, maxBulkUnits, onChange, onChannel, log } = this.#options;
    if (!(await presence.claim(instanceId, epoch, bus.replica, agent))) return false;
    const hello = {
      replica: bus.replica,
      epoch: epoch + 1,
      now: Date.now(),
      heartbeatMs: limits.heartbeatMs,
      greeting,
    };
    const response = open();
    const channel = new Channel(response, hello, agent.boot, maxBulkUnits);
    const displaced = this.#held.get(instanceId);
    displaced?.close('replaced');
    if (displaced) this.disconnects.replaced++;
    if (displaced) onChannel?.({ instanceId, epoch: displaced.epoch, cause: displaced.cause });
    for (const watcher of displaced?.watchers ?? []) bus.send(watcher, 'gone', instanceId);
    this.#held.set(instanceId, channel);
    log.info({ instanceId, epoch: channel.epoch }, 'An agent connected');
    onChannel?.({ instanceId, epoch: channel.epoch });
    if (response.closed) void this.#drop(instanceId, channel);
    else response.once('close', () => void this.#drop(instanceId, channel));
    onChange(instanceId);
    return true;
  }

  async close(): Promise<void> {
    this.#timers.forEach(clearInterval);
    this.#sendAway();
    await this.#guarded(this.#options.presence.releaseAll(this.#options.bus.replica));
  }

  /** Sends every agent away, to come back after a delay of its own. */
  async drain(): Promise<void> {
    await Promise.all(this.#sendAway().map(([instanceId, channel]) => this.#release(instanceId, channel)));
  }

  #sendAway(): [instanceId: string, channel: Channel][] {
    const held = [...this.#held];
    for (const [instanceId, channel] of held) {
      channel.drain(Math.round(Math.random() * held.length * RETURN_SPREAD_MS_EACH));
      this.#forget(instanceId, channel);
    }
    return held;
  }

  async #drop(instanceId: string, channel: Channel): Promise<void> {
    if (this.#held.get(instanceId) !== channel) return;
    this.#forget(instanceId, channel);
    await this.#release(instanceId, channel);
  }

  #release(instanceId: string, { epoch }: Channel): Promise<void> {
    return this.#guarded(this.#options.presence.release(instanceId, epoch));
  }

  #forget(instanceId: string, channel: Channel): void {
    const { bus, onChannel, log } = this.#options;
    this.#held.delete(instanceId);
    for (const watcher of channel.watchers) bus.send(watcher, 'gone', instanceId);
    this.disconnects[channel.cause]++;
    const event = { instanceId, epoch: channel.epoch, cause: channel.cause };
    log.info(event, 'An agent disconnected');
    onChannel?.(event);
  }

  /** Closes the channels of instances that were removed, joined anew or claimed by a newer channel. */
  async #recheck(): Promise<void> {
    const before = [...this.#held];
    if (before.length === 0) return;
    const claims = await this.#options.presence.heldBy(this.#options.bus.replica);
    const epochs = new Map(claims.map(({ id, epoch }) => [id, epoch]));
    for (const [instanceId, channel] of before)
      if (epochs.get(instanceId) !== channel.epoch) channel.close('unclaimed');
  }

  async #beat(): Promise<void> {
    const { bus, presence, limits } = this.#options;
    const now = performance.now();
    const heartbeat = { returnWindowMs: this.#held.size * RETURN_SPREAD_MS_EACH };
    const deadMs = Math.max(limits.channelDeadMs, 2 * limits.heartbeatMs);
    for (const channel of this.#held.values()) {
      if (now - channel.heardAt > deadMs) channel.close('silent');
      else channel.beat(heartbeat);
    }
    if (this.#held.size > 0) await presence.touch(bus.replica);
  }

  /** Channels outlive a store that is down for a while. */
  #guarded(work: Promise<void>): Promise<void> {
    return work.catch((error: unknown) => this.#options.log.warn({ err: error }, 'Presence could not be kept'));
  }
}
