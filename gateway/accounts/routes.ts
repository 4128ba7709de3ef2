import type { FastifyInstance } from 'fastify';
import type { GatewayConfig } from '../../contracts/gateway-config.ts';
import { type Directory, DIRECTORY_CALLS } from '../../contracts/directory.ts';
import { BROKER_KEY_PATHS } from '../../contracts/oauth.ts';
import { createDispatcher } from '../../relay/http-client.ts';
import { bearerOf } from '../auth/bearers.ts';
import { RemoteKeys } from '../auth/remote-keys.ts';
import { DIRECTORY_PATH, vouchesFor } from './login-assertion.ts';

const MAX_BODY_BYTES = 64 * 1024;

/** Serves the directory to the separate broker that `broker.url` names. Without one, there are no such routes. */
export async function directoryRoutes(
  app: FastifyInstance,
  options: { directory: Directory; config: GatewayConfig; publicUrl: () => string },
): Promise<void> {
  const { directory, config, publicUrl } = options;
  if (!config.broker) return;
  const dispatcher = createDispatcher();
  app.addHook('onClose', () => dispatcher.destroy());
  const keys = new RemoteKeys(config.broker.url + BROKER_KEY_PATHS.login, dispatcher);

  for (const name of Object.keys(DIRECTORY_CALLS) as (keyof Directory)[]) {
    app.post(`${DIRECTORY_PATH}/${name}`, { bodyLimit: MAX_BODY_BYTES }, async ({ body, headers }, reply) => {
      const assertion = bearerOf(headers.authorization) ?? '';
      if (
        typeof body !== 'string' ||
        !(await vouchesFor(assertion, { publicUrl: publicUrl(), name, body }, keys.resolve))
      ) {
        return reply.code(401).send({ error: "This takes only the broker's login assertion for this very call." });
      }
      const params = DIRECTORY_CALLS[name].params.safeParse(JSON.parse(body));
      if (!params.success)
        return reply.code(400).send({ error: 'Run the same version of Postern on broker and gateway.' });
      return reply.type('application/json').send(JSON.stringify(await directory[name](params.data as never)));
    });
  }
}
