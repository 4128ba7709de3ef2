import type { FastifyPluginAsync, FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import { consoleRoute } from './console-route.ts';
import type { Directory } from '../../../contracts/directory.ts';
import { createDispatcher } from '../../../relay/http-client.ts';
import { Forms } from '../pages/forms.ts';
import { sendPage } from '../pages/page.ts';
import type { Artifacts } from '../store.ts';
import { federationRoutes } from './federation-routes.ts';
import { invitationRoutes } from './invitation-routes.ts';
import { Issuer } from './issuer.ts';
import { signInPath } from './paths.ts';
import { SealedCookie } from './sealed-cookie.ts';
import { policyOwed, sessionRoutes } from './session-routes.ts';
import { BrowserSessions, type Session, type SignInConfig } from './sessions.ts';
import type { Site } from './site.ts';
import { deadEnd } from './views.ts';

export type { Session };

export interface SignInOptions {
  directory: Directory;
  artifacts: Artifacts;
  /** 32 random bytes for a name, the same in every process. */
  secret: (name: string) => Promise<Buffer>;
  config: SignInConfig;
  /** Where browsers reach these pages. It is first asked when a request arrives. */
  brokerUrl: () => string;
  /** The gateway's URL, where the web console is. */
  publicUrl: () => string;
  log: Logger;
}

export interface SignIn {
  routes: FastifyPluginAsync;
  /** The browser's session, if its account stands at the same generation and has accepted the current use policy. */
  current(this: void, request: FastifyRequest): Promise<Session | undefined>;
  /** A path that leads through whatever `current` is missing, and then to the local path `returnTo`. */
  url: typeof signInPath;
}

/** Everything that a person sees before consent. */
export function createSignIn(options: SignInOptions): SignIn {
  const { directory, artifacts, secret, config, brokerUrl, log } = options;
  const sessions = new BrowserSessions(options);

  const routes: FastifyPluginAsync = async (app) => {
    const dispatcher = createDispatcher();
    app.addHook('onClose', () => dispatcher.destroy());
    const key = await secret('signIn');
    const site: Site = {
      directory,
      artifacts,
      config,
      sessions,
      forms: new Forms(brokerUrl),
      issuers: config.issuers.map((issuer) => new Issuer(issuer, brokerUrl, dispatcher)),
      attempts: new SealedCookie('postern-attempt', brokerUrl, key),
      newcomers: new SealedCookie('postern-newcomer', brokerUrl, key),
      consoleUrl: options.publicUrl,
      log,
    };
    site.forms.accept(app);
    app.setErrorHandler((error: Error & { statusCode?: number }, _, reply) => {
      const status = error.statusCode ?? 503;
      if (status < 500) return sendPage(reply, deadEnd(status, 'This request was not accepted', error.message));
      log.error({ err: error }, 'A sign-in page failed');
      return sendPage(
        reply,
        deadEnd(status, 'Something went wrong', 'The gateway could not answer. Try again in a moment.'),
      );
    });
    sessionRoutes(app, site);
    invitationRoutes(app, site);
    federationRoutes(app, site);
    consoleRoute(app, site);
  };

  return {
    routes,
    async current(request) {
      const session = await sessions.find(request);
      return session && !policyOwed(config, session.account) ? session : undefined;
    },
    url: signInPath,
  };
}
