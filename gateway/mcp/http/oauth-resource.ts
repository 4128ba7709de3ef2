/* The MCP endpoint as an OAuth resource: how a client learns where to sign in, and what to ask for. */
import type { FastifyInstance } from 'fastify';
import { mcpUrl } from '../../../contracts/addresses.ts';
import { API_PATH, resourceOf } from '../../../contracts/oauth.ts';

const METADATA_PATH = '/.well-known/oauth-protected-resource';
const MCP_SCOPES = ['read', 'write'];

/** The `WWW-Authenticate` header of a 401, or with `scopes` that of a 403 which asks the client to step up. */
export function challenge(
  publicUrl: string,
  instance: string | undefined,
  error?: string,
  scopes: readonly string[] = MCP_SCOPES,
): string {
  const metadata = mcpUrl(publicUrl + METADATA_PATH, instance && encodeURIComponent(instance));
  const scope = scopes.join(' ').replaceAll(/[^ !#-[\]-~]/g, '');
  return `Bearer ${error ? `error="${error}", ` : ''}resource_metadata="${metadata}", scope="${scope}"`;
}

/** RFC 9728 metadata. It is the same whether or not an instance exists, and any web page may read it. */
export async function resourceMetadataRoutes(
  app: FastifyInstance,
  options: { publicUrl: () => string; issuer: () => string },
): Promise<void> {
  app.addHook('onRequest', async (_, reply) => {
    void reply.headers({ 'access-control-allow-origin': '*', 'access-control-allow-headers': '*' });
  });
  for (const url of [METADATA_PATH, `${METADATA_PATH}/*`]) {
    app.options(url, (_, reply) => reply.code(204).send());
    app.get<{ Params: { '*'?: string } }>(url, (request, reply) => {
      const publicUrl = options.publicUrl();
      const resource = resourceOf(publicUrl, `${publicUrl}/${request.params['*'] || 'mcp'}`);
      if (!resource) return reply.callNotFound();
      return {
        resource: resource.kind === 'api' ? publicUrl + API_PATH : mcpUrl(publicUrl, resource.instance),
        resource_name: 'Postern',
        authorization_servers: [options.issuer()],
        scopes_supported: resource.kind === 'api' ? ['manage', 'diagnose'] : MCP_SCOPES,
        bearer_methods_supported: ['header'],
      };
    });
  }
}
