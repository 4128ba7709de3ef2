import { checkAccess, readRule } from '../../contracts/access.ts';
import type { SourceView } from '../../contracts/console.ts';
import { overview } from '../config/overview.ts';
import { credentialsIn } from '../config/personal.ts';
import { setCommand } from '../credentials/names.ts';
import type { Handlers } from './handler.ts';

const DESCRIPTION_CHARS = 200;

const shortened = (text: string) => (text.length > DESCRIPTION_CHARS ? `${text.slice(0, DESCRIPTION_CHARS)}…` : text);

export const SOURCE_HANDLERS: Handlers<'sources'> = {
  sources(_, { instance, agent, caller: { member, scopes } }) {
    const manages = member.role === 'manager';
    const { tools, sources, problems } = overview(agent, instance, member);
    const reasons = new Map(tools.map(({ name, reason }) => [name, reason]));
    const catalogued = agent.catalogue.toolsFor(member.id).filter(({ name }) => manages || !reasons.get(name));
    const { mcpServers, openapi } = agent.config.current;

    const views = sources
      .filter(({ name }) => manages || !checkAccess(member, scopes, readRule(name), ''))
      .map(({ name, state, detail }): SourceView => ({
        name,
        state,
        // A failing server's own words may hold its secrets, so they stay on the instance.
        detail: manages && state === 'left_out' ? detail : undefined,
        credentials: credentialsIn(mcpServers[name] ?? openapi[name]).map((credential) => ({
          name: credential,
          stored: instance.credentials.get(credential, member.id) !== undefined,
          command: setCommand(credential, member.id),
        })),
        tools: catalogued
          .filter(({ rule }) => rule.source === name)
          .map(({ name: tool, definition: { description }, rule: { access, role }, denied, asks }) => ({
            name: tool,
            description: typeof description === 'string' ? shortened(description) : '',
            access,
            role,
            policy: denied ? 'deny' : asks ? 'ask' : 'allow',
            reason: reasons.get(tool),
          })),
      }));
    return { sources: views, problems: manages ? problems : [] };
  },
};
