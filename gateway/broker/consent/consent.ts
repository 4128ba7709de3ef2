import type { FastifyReply, FastifyRequest } from 'fastify';
import type { default as Provider, UnknownObject } from 'oidc-provider';
import { z } from 'zod';
import { CLI_CLIENT_ID, resourceOf } from '../../../contracts/oauth.ts';
import { isScope } from '../../../contracts/scopes.ts';
import type { BrokerOptions } from '../broker.ts';
import { formOf, type Forms } from '../pages/forms.ts';
import { sendPage } from '../pages/page.ts';
import type { Session, SignIn } from '../sign-in/sign-in.ts';
import { consentPage, expiredPage, outsiderPage, type Question } from './pages.ts';
import { isPower, narrow, offeredScopes, sourceOf } from './scopes.ts';

/** A grant that no client has collected by then ends. Collecting it, and each refresh, prolongs it. */
const UNCOLLECTED_MS = 10 * 60_000;

/** The last day of a grant that nothing else ends. */
const MAX_AGE_MS = 10 * 365 * 86_400_000;

/** The parameters of an authorization or device request, which oidc-provider has checked. */
const Asked = z.object({
  client_id: z.string(),
  resource: z.string(),
  scope: z.string().default(''),
  redirect_uri: z.string().optional(),
});
const Query = z.object({ instance: z.string().trim().min(1).max(100).optional().catch(undefined) });

export interface ConsentOptions extends BrokerOptions {
  provider: () => Promise<Provider>;
  signIn: SignIn;
  forms: Forms;
}

export interface Allowed {
  grantId: string;
  /** As OAuth writes it. */
  scope: string;
  resource: string;
}

export interface Occasion {
  request: FastifyRequest;
  reply: FastifyReply;
  session: Session;
  params: UnknownObject;
  /** For the person to compare with their terminal. */
  userCode?: string;
}

/** Asks the person, or reads their answer from the posted form. Returns nothing if it has sent a page instead. */
export async function seekConsent(
  options: ConsentOptions,
  occasion: Occasion,
): Promise<Allowed | 'denied' | undefined> {
  const { request, reply, session } = occasion;
  const form = formOf(request);
  if (form.get('answer') === 'deny') return 'denied';

  const asked = Asked.parse(occasion.params);
  const question = await frame(options, occasion, asked);
  if (!question) return void sendPage(reply, expiredPage);
  if (question.named !== undefined && !question.instance) return void sendPage(reply, outsiderPage(question));
  // Someone else may have signed in, in another tab, since the page was shown.
  const answered = form.get('answer') === 'allow' && form.get('account') === session.account.id;
  if (!answered) return void sendPage(reply, consentPage(question));

  const ticked = question.sources.filter((source) => form.getAll('source').includes(source));
  // A source that was unticked may have left the list since the page was shown, and may come back.
  const offered = new Set([...question.sources, ...form.getAll('shown')]);
  const scopes = narrow(question.scopes, {
    readOnly: form.get('access') === 'read',
    sources: ticked.length < offered.size ? ticked : undefined,
    powers: form.getAll('power'),
  });
  if (scopes.length === 0) {
    return void sendPage(reply, consentPage(question, 'That would allow nothing. Tick something, or choose Deny.'));
  }
  return (await grant(options, session, asked, question, scopes)) ?? void sendPage(reply, expiredPage);
}

async function frame(
  { provider, directory, forms, publicUrl, signIn }: ConsentOptions,
  { request, reply, session: { account }, userCode }: Occasion,
  asked: z.infer<typeof Asked>,
): Promise<Question | undefined> {
  const client = await (await provider()).Client.find(asked.client_id);
  const resource = resourceOf(publicUrl(), asked.resource);
  if (!client || !resource) return undefined;

  // A client that sent no `resource` has not said which instance it was pointed at, so the person may.
  const mayChoose = resource.kind === 'mcp' && resource.instance === undefined && userCode === undefined;
  const chosen = mayChoose ? Query.parse(request.query).instance : undefined;
  const named = resource.kind === 'mcp' ? (resource.instance ?? chosen) : undefined;
  const instance = resource.kind === 'mcp' ? await directory.instance({ accountId: account.id, name: named }) : null;

  const scopes = offeredScopes(asked.scope);
  const access = scopes.filter((scope) => !isPower(scope));
  const askedSources = access.flatMap((scope) => sourceOf(scope) ?? []);
  const sources = askedSources.length < access.length ? (instance?.sources ?? []) : askedSources;
  return {
    client: {
      name: client.clientName ?? 'An unnamed client',
      builtIn: client.clientId === CLI_CLIENT_ID,
      publisher: URL.parse(client.clientId)?.host,
    },
    redirect: asked.redirect_uri === undefined ? undefined : new URL(asked.redirect_uri),
    gateway: new URL(publicUrl()).host,
    account,
    named,
    instance,
    mayChoose,
    scopes,
    sources: [...new Set(sources)].filter((source) => isScope(`read:${source}`)),
    userCode,
    csrfField: forms.csrfField(request, reply),
    switchUrl: signIn.url(request.url, { again: true }),
  };
}

/** Records the grant at the gateway, and under the same id in oidc-provider. Fails if the account has been fenced. */
async function grant(
  { provider, directory }: ConsentOptions,
  { account, notAfter = Date.now() + MAX_AGE_MS }: Session,
  { client_id: clientId, resource, scope: requested }: z.infer<typeof Asked>,
  { client, instance }: Question,
  scopes: string[],
): Promise<Allowed | undefined> {
  const recorded = await directory.recordGrant({
    accountId: account.id,
    generation: account.generation,
    client: client.name,
    instanceId: instance?.id ?? null,
    scopes,
    expiresAt: Math.min(Date.now() + UNCOLLECTED_MS, notAfter),
  });
  if (!recorded) return undefined;

  const made = new (await provider()).Grant({ accountId: account.id, clientId });
  made.jti = recorded.grantId;
  made.exp = Math.floor(notAfter / 1000);
  made.addResourceScope(resource, scopes.join(' '));
  const identity = requested.split(' ').includes('openid') ? ['openid'] : [];
  for (const scope of identity) made.addOIDCScope(scope);
  await made.save();
  return { grantId: recorded.grantId, scope: [...identity, ...scopes].join(' '), resource };
}
