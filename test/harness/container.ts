import { onCleanUp } from './scratch.ts';

export interface ContainerSpec {
  image: string;
  command: string[];
  env?: Record<string, string>;
  /** Copied into the container under the same paths. */
  files?: string[];
  /** The port inside the container, and the loopback port that leads to it. */
  ports: { container: number; host: number };
  /** Matches the line that the server logs once it serves. */
  ready: RegExp;
  readyTimes?: number;
}

/** Runs a server in Docker, for machines that lack its programs. Returns the function that ends it. */
export async function startContainer({
  image,
  command,
  env = {},
  files = [],
  ports,
  ready,
  readyTimes,
}: ContainerSpec) {
  const { GenericContainer, Wait } = await import('testcontainers');

  /** Testcontainers publishes ports on every interface, and these servers ask for no password. */
  class LoopbackContainer extends GenericContainer {
    protected override async beforeContainerCreated(): Promise<void> {
      this.hostConfig.PortBindings = {
        [`${ports.container}/tcp`]: [{ HostIp: '127.0.0.1', HostPort: String(ports.host) }],
      };
    }
  }

  const container = await new LoopbackContainer(image)
    .withCommand(command)
    .withEnvironment(env)
    .withCopyFilesToContainer(files.map((file) => ({ source: file, target: file, mode: 0o644 })))
    .withExposedPorts(ports)
    .withWaitStrategy(Wait.forLogMessage(ready, readyTimes))
    .start();
  const stop = async () => {
    await container.stop();
  };
  onCleanUp(stop);
  return stop;
}
