import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyReply } from 'fastify';
import type { Limits } from '../../../contracts/limits.ts';
import type { Refusal } from '../../../contracts/refusals.ts';
import type { RemotePorts } from '../../agents/remote-port.ts';
import type { Admitted } from '../../auth/admission.ts';
import type { McpFront } from '../front.ts';
import type { OpenResponses } from './open-responses.ts';
import type { Sessions } from './sessions.ts';

export interface HttpDependencies {
  front: McpFront;
  ports: Pick<RemotePorts, 'open'>;
  sessions: Sessions;
  open: OpenResponses;
  limits: Limits;
}

/** An HTTP request of a caller who has been admitted. */
export interface AdmittedRequest {
  admitted: Admitted;
  headers: IncomingHttpHeaders;
  body: Buffer | undefined;
  reply: FastifyReply;
  /** Takes more tokens from the caller's bucket, for the further requests of a batch. */
  charge: (requests: number) => void;
  /** The challenge with which a client can ask its user for a further scope. */
  stepUp: ((scope: string) => string) | undefined;
  recheck: () => Promise<Refusal | undefined>;
}
