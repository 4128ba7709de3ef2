/* The console's data. Nothing here decides what a person may do: control actions and the instance's agent do. */
import type { FastifyPluginAsync, FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { CONSOLE_CLIENT } from './tickets.ts';
import { CONSOLE_API, CONSOLE_PATHS, type ConsoleProblem } from '../../contracts/console-api.ts';
import { CONSOLE_METHOD_PREFIX, CONSOLE_REQUESTS } from '../../contracts/console.ts';
import type { Directory } from '../../contracts/directory.ts';
import { isJsonObject } from '../../contracts/json.ts';
import type { Limits } from '../../contracts/limits.ts';
import { isRefusal, refuse } from '../../contracts/refusals.ts';
import type { RemotePorts } from '../agents/remote-port.ts';
import type { Principal } from '../auth/bearers.ts';
import { Throttle } from '../auth/throttle.ts';
import type { Control } from '../control/control.ts';
import { actorOf, handleOf } from '../store/directors.ts';
import { homeOf, type HomeParts } from './home.ts';
import type { ConsoleSessions } from './sessions.ts';

const BODY_BYTES = 64 * 1024;

/** The link that a change of password makes for itself is redeemed at once. */
const RESET_MS = 60_000;

/** Without a doubt's usual remedy: `op_status` knows nothing of the console's requests. */
const UNANSWERED: ConsoleProblem = { status: 'unknown', code: 'link_lost', message: 'The instance did not answer.' };

const PasswordChange = z.object({ current: z.string(), next: z.string() });

export interface ApiParts extends HomeParts {
  sessions: ConsoleSessions;
  control: Control;
  ports: RemotePorts;
  directory: Directory;
  limits: Limits;
}

type Request = FastifyRequest<{ Params: { name: string; instance: string } }>;

function isProblem(answer: object): answer is ConsoleProblem {
  return isRefusal(answer) || ('status' in answer && answer.status === 'unknown' && 'message' in answer);
}

export const consoleApi: FastifyPluginAsync<ApiParts> = async (app, parts) => {
  const { sessions, store, admission, control, ports, directory, limits, publicUrl } = parts;
  const throttle = new Throttle();

  function route(path: string, run: (principal: Principal, request: Request, reply: FastifyReply) => Promise<object>) {
    app.post(path, { bodyLimit: BODY_BYTES }, async (request: Request, reply) => {
      reply.header('cache-control', 'no-store');
      const principal = await sessions.principalOf(request);
      if (!principal) {
        const problem = { status: 'refused', code: 'signed_out', message: 'You are not signed in.' };
        return reply.code(401).send({ ...problem, signInUrl: publicUrl() + CONSOLE_PATHS.signIn });
      }
      // A browser sends the cookie with requests from a sibling host or port too.
      if (request.headers.origin !== new URL(publicUrl()).origin) {
        return reply.code(403).send(refuse('not_possible', `The console works only at ${publicUrl()}.`));
      }
      if (throttle.take(principal.director.id, { perSecond: limits.callsPerSecond, burst: limits.callBurst }) > 0) {
        return reply.code(429).send(refuse('rate_limited', 'Your consoles are asking too often.'));
      }
      const answer = await run(principal, request, reply);
      return reply.code(isProblem(answer) ? 422 : 200).send(answer);
    });
  }

  route(CONSOLE_API.home, ({ director }) => homeOf(parts, director));

  route(`${CONSOLE_API.actions}/:name`, (principal, { params, body }) =>
    control.runAction(params.name, body, principal, 'console'),
  );

  route(`${CONSOLE_API.instances}/:instance/:name`, async (principal, { params: { instance, name }, body }) => {
    if (!Object.hasOwn(CONSOLE_REQUESTS, name)) return refuse('unknown_method', 'The console has no such request.');
    const admitted = await admission.admit(principal, instance);
    if (isRefusal(admitted)) return admitted;
    const request = { method: CONSOLE_METHOD_PREFIX + name, params: isJsonObject(body) ? body : {}, client: {} };
    const outcome = await ports.open(admitted, CONSOLE_CLIENT, 'console').call(request).outcome;
    if (outcome.status === 'done') return outcome.result;
    return isRefusal(outcome) ? outcome : UNANSWERED;
  });

  route(CONSOLE_API.password, async ({ director }, { body, ip }, reply) => {
    const { data: change } = PasswordChange.safeParse(body);
    if (!change) return refuse('invalid_arguments', 'This needs the current password and the next.');
    const checked = await directory.checkPassword({ login: handleOf(director), password: change.current, address: ip });
    if ('declined' in checked) return { status: 'refused', code: checked.declined, message: checked.message };
    const code = await store.as(actorOf(director, 'console')).accountInvitations.create(director.id, 'reset', RESET_MS);
    const reset = await directory.redeem({ code, redemption: { by: 'password', password: change.next } });
    if ('declined' in reset) return { status: 'refused', code: reset.declined, message: reset.message };
    await sessions.end(reply);
    return {};
  });

  route(CONSOLE_API.signOut, async ({ director, grant }, _, reply) => {
    await store.as(actorOf(director, 'console')).tokens.revoke(grant.id);
    await sessions.end(reply);
    return {};
  });
};
