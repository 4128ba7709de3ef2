import type { ServerResponse } from 'node:http';
import { setImmediate as endOfTurn } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Limits } from '../../contracts/limits.ts';
import type { Bus } from '../bus/bus.ts';
import { type CallOptions, type Delivery, type Route, TICK_MS } from '../caller.ts';
import { bufferUnits, Endpoint } from '../endpoint.ts';
import { isPart, replicaOf, toPackets } from '../packets.ts';
import { Batches } from './batches.ts';
import { type Channel, SSE_HEADERS } from './channel.ts';
import { type Arrival, type ChannelEvent, Channels, type Presence } from './channels.ts';
import { Forwarder } from './forwarder.ts';
import { type Holder, RemoteRoutes } from './remote-routes.ts';

/** An agent asks one or two things at a time. The bound keeps one that floods from filling the replica. */
const MAX_ASKS = 64;

export interface HubOptions {
  bus: Bus;
  presence: Presence;
  /** Answers what an agent asks. Must not reject. */
  answer: (instanceId: string, body: unknown) => Promise<unknown>;
  onChannel?: (event: ChannelEvent) => void;
  limits: Limits;
  log: Logger;
}

/** A replica's end of the relay: calls any instance, wherever its channel is, and passes on the packets of others. */
export class Hub {
  readonly #options: HubOptions;
  readonly #channels: Channels;
  readonly #batches: Batches;
  readonly #forwarder: Forwarder;
  readonly #remote: RemoteRoutes;
  /** Only instances with something going on have one. */
  readonly #endpoints = new Map<string, Endpoint>();
  readonly #routes = new WeakMap<Channel | Holder, Route>();
  readonly #timer = setInterval(() => this.#tick(), TICK_MS);
  #droppedPackets = 0;

  constructor(options: HubOptions) {
    const { bus, presence, onChannel, limits, log } = options;
    const onChange = (instanceId: string): void => this.#endpoints.get(instanceId)?.caller.tick();
    this.#options = options;
    this.#channels = new Channels({
      bus,
      presence,
      limits,
      log,
      onChange,
      onChannel,
      maxBulkUnits: bufferUnits(limits),
    });
    this.#batches = new Batches(bus);
    this.#forwarder = new Forwarder(bus);
    this.#remote = new RemoteRoutes({ bus, claimant: (instanceId) => presence.claimant(instanceId), onChange, log });
    bus.subscribe('down', (text, origin) => {
      const [instanceId, rest] = splitWord(text);
      const [epoch, packet] = splitWord(rest);
      const channel = this.#channels.get(instanceId);
      // A newer channel may lead to another process, which must not take a second copy of a call for the first.
      if (channel?.epoch !== Number(epoch)) bus.send(origin, 'gone', instanceId);
      else if (!channel.send([packet])) this.#droppedPackets++;
    });
    bus.subscribe('up', (text) => this.#deliver(...splitWord(text)));
  }

  /** The channels held now, and what has been lost since the start. */
  get census() {
    const { size: channels, disconnects } = this.#channels;
    return { channels, disconnects, droppedPackets: this.#droppedPackets };
  }

  /** Whether the bus is down, so that only this replica's own channels can be reached. */
  get isCutOff(): boolean {
    return this.#options.bus.isConnected?.() === false;
  }

  /** Makes `response` the instance's channel, unless another has been opened since the epoch that the agent signed. */
  accept(arrival: Arrival, response: ServerResponse): Promise<boolean> {
    // Channels end last when a replica stops. A balancer would reuse their connections for calls, which would be cut.
    return this.#channels.accept(arrival, () => response.writeHead(200, { ...SSE_HEADERS, connection: 'close' }));
  }

  /** The same for an agent that fetches its channel in batches. Resolves with the first. */
  async acceptBatched(arrival: Arrival): Promise<string | undefined> {
    const { instanceId } = arrival;
    const epoch = arrival.epoch + 1;
    const accepted = await this.#channels.accept(arrival, () => this.#batches.open(instanceId, epoch));
    return accepted ? this.nextBatch(instanceId, epoch, this.#options.bus.replica, () => true) : undefined;
  }

  /** Resolves with nothing once the channel has ended, or the batch is no longer `wanted`. */
  nextBatch(instanceId: string, epoch: number, holder: string, wanted: () => boolean): Promise<string | undefined> {
    return this.#batches.next(
      instanceId,
      epoch,
      holder,
      () => wanted() && this.#remote.find(instanceId)?.epoch === epoch,
    );
  }

  call(instanceId: string, id: string, body: unknown, options: CallOptions): Promise<Delivery> {
    return this.#endpoint(instanceId).caller.call(id, body, options);
  }

  abandon(instanceId: string, id: string): void {
    this.#endpoints.get(instanceId)?.caller.abandon(id);
  }

  /** Takes the body of a POST that `instanceId` has proved to be its own. Resolves when the agent may send more. */
  async receive(instanceId: string, body: string): Promise<void> {
    const { bus } = this.#options;
    let passedOn = false;
    for (const packet of body.split('\n')) {
      const replica = replicaOf(packet);
      if (replica === bus.replica) this.#deliver(instanceId, packet);
      else if (this.#forwarder.pass(instanceId, replica, packet)) passedOn = true;
      else this.#droppedPackets++;
    }
    // The end of the turn lets the replies go out to their callers ahead of the agent's receipt.
    await (passedOn ? bus.flushed() : endOfTurn());
  }

  /** Has every agent connect again, and so hear a new greeting. No call is lost. */
  regreet(): Promise<void> {
    return this.#channels.drain();
  }

  /** Sends the agents to other replicas, and gives up the calls that are still open. */
  async close(): Promise<void> {
    this.#tick();
    clearInterval(this.#timer);
    for (const endpoint of this.#endpoints.values()) endpoint.caller.abandonAll();
    await this.#channels.close();
  }

  #deliver(instanceId: string, packet: string): void {
    const channel = this.#channels.get(instanceId);
    if (channel) channel.heardAt = performance.now();
    this.#endpoint(instanceId).receive(packet);
  }

  #endpoint(instanceId: string): Endpoint {
    let endpoint = this.#endpoints.get(instanceId);
    if (!endpoint) {
      const { answer, bus, limits, log } = this.#options;
      endpoint = new Endpoint({
        route: () => this.#route(instanceId),
        // An agent only asks the replica that holds its channel.
        send: (_, json, onTaken) =>
          this.#channels.get(instanceId)?.send(toPackets(bus.replica, json), onTaken) ?? false,
        answer: ({ body }) => answer(instanceId, body),
        maxIncoming: MAX_ASKS,
        limits,
        log,
      });
      this.#endpoints.set(instanceId, endpoint);
    }
    return endpoint;
  }

  #route(instanceId: string): Route | undefined {
    const way = this.#channels.get(instanceId) ?? this.#remote.find(instanceId);
    if (!way) return undefined;
    let route = this.#routes.get(way);
    if (!route) {
      const send = (json: string): boolean => {
        const packets = toPackets(this.#options.bus.replica, json);
        if ('send' in way) return way.send(packets);
        void this.#passDown(way, instanceId, packets);
        return true;
      };
      this.#routes.set(way, (route = { boot: way.boot, send }));
    }
    return route;
  }

  /** Parts go one at a time, so that the small packets of other calls get onto the bus between them. */
  async #passDown({ replica, epoch }: Holder, instanceId: string, packets: string[]): Promise<void> {
    for (const packet of packets) {
      this.#options.bus.send(replica, 'down', `${instanceId} ${epoch} ${packet}`);
      if (isPart(packet)) await this.#options.bus.flushed();
    }
  }

  #tick(): void {
    for (const [instanceId, endpoint] of this.#endpoints) if (!endpoint.tick()) this.#endpoints.delete(instanceId);
  }
}

/** On the bus a packet is preceded by the id of its instance and, on its way down, by the epoch of its channel. */
function splitWord(text: string): [word: string, rest: string] {
  const space = text.indexOf(' ');
  return [text.slice(0, space), text.slice(space + 1)];
}
