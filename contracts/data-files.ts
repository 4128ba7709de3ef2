/** The files in a data folder. A gateway and an instance can share one folder. */
export const DATA_FILES = {
  gateway: 'gateway.db',
  gatewayConfig: 'gateway.json',
  instance: 'instance.db',
  instanceConfig: 'postern.json',
  enrolment: 'enrolment.json',
  lock: 'instance.lock',
} as const;
