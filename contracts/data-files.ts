/** The files in a data folder. A gateway and an instance can share one folder. */
export const DATA_FILES = {
  gateway: 'gateway.db',
  gatewayConfig: 'gateway.json',
  broker: 'broker.db',
  instance: 'instance.db',
  instanceConfig: 'postern.json',
  enrolment: 'enrolment.json',
  pendingKey: 'pending-key.json',
  login: 'login.json',
  verdict: 'verdict.json',
  devToken: 'token',
  lock: 'instance.lock',
} as const;

/** The layout of the instance file that this release reads and writes: the number of the agent's migrations. */
export const INSTANCE_FORMAT_VERSION = 1;
