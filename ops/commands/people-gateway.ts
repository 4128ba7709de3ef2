import { askDirectly, type AskGateway } from '../../instance-agent/link/ask.ts';
import { readEnrolment } from '../../instance-agent/link/enrolment.ts';
import { Credentials } from '../../relay/agent/credentials.ts';
import { createDispatcher } from '../../relay/http-client.ts';

/** Asks the gateway of the instance in `dir`, with the instance's own key. */
export function gatewayOf(dir: string): AskGateway {
  return askDirectly(new Credentials(readEnrolment(dir), createDispatcher()));
}
