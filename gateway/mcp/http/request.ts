import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyReply } from 'fastify';
import type { Limits } from '../../../contracts/limits.ts';
import type { Refusal } from '../../../contracts/refusals.ts';
import type { Entrant } from '../../auth/gate.ts';
import type { Meters } from '../../metrics/meters.ts';
import type { McpFront } from '../front.ts';
import type { InstancePort } from '../port.ts';
import type { OpenResponses } from './open-responses.ts';
import type { Sessions } from './sessions.ts';

export interface HttpDependencies {
  front: McpFront;
  openPort: (entrant: Entrant, client: string) => InstancePort;
  sessions: Sessions;
  open: OpenResponses;
  meters: Meters;
  limits: Limits;
}

/** An HTTP request of a caller who has been admitted. */
export interface AdmittedRequest {
  admitted: Entrant;
  headers: IncomingHttpHeaders;
  body: Buffer | undefined;
  reply: FastifyReply;
  /** Takes more tokens from the caller's bucket, for the further requests of a batch. */
  charge: (requests: number) => void;
  /** The challenge with which a client can ask its user for a further scope. */
  stepUp: ((scope: string) => string) | undefined;
  recheck: () => Promise<Refusal | undefined>;
}
