import { useState } from 'preact/hooks';
import type { Home, InstanceCard } from '../../../../contracts/console-api.ts';
import { act } from '../api.ts';
import { ActionButton, Copyable } from '../kit/buttons.tsx';
import { Confirm } from '../kit/dialog.tsx';
import { Field, Form } from '../kit/form.tsx';
import { Card, Page } from '../kit/page.tsx';
import { Presence } from '../kit/presence.tsx';
import { Empty } from '../kit/states.tsx';
import { Link, viewPath } from '../router.tsx';
import { Connect } from './connect.tsx';

const NameField = () => (
  <Field label="Instance name" hint="It goes into the URL: lower-case letters, digits, - and _.">
    <input name="name" required autocomplete="off" autocapitalize="none" spellcheck={false} placeholder="lab" />
  </Field>
);

interface Joining {
  /** Known only in the tab that made it. */
  joinUrl: string | undefined;
  renew: () => Promise<void>;
}

function JoinSteps({ joinUrl, renew }: Joining) {
  return (
    <>
      {joinUrl && (
        <>
          <p>Run this on the machine that has your tools. The link works once, for a short while.</p>
          <Copyable what="the command" text={`postern agent join ${joinUrl} && postern agent start`} />
        </>
      )}
      <div class="heading">
        <p role="status">
          {joinUrl ? 'Waiting for it to connect…' : 'No machine has joined yet. A link is shown only once.'}
        </p>
        <ActionButton run={renew}>Make a new join link</ActionButton>
      </div>
    </>
  );
}

function Instance({ instance, expanded, ...joining }: Joining & { instance: InstanceCard; expanded: boolean }) {
  const { name, url, state, role, owned } = instance;
  const joined = state !== 'not joined';
  return (
    <section class="card" aria-label={name}>
      <div class="heading">
        <div>
          <div class="row">
            <h2>{name}</h2>
            <Presence of={instance} />
          </div>
          <p>{owned ? 'You own it' : `Shared with you as ${role}`}</p>
        </div>
        {joined && (
          <Link to={viewPath('instances', name)} class="button primary">
            Open<span class="unseen"> {name}</span>
          </Link>
        )}
      </div>
      {!joined && <JoinSteps {...joining} />}
      {state === 'offline' && owned && (
        <p class="muted">
          To bring it online, run <code>postern agent start</code> on its machine.
        </p>
      )}
      {joined && <Copyable what={`the URL of ${name}`} text={url} />}
      {joined && <Connect name={name} url={url} expanded={expanded} />}
    </section>
  );
}

export function HomeView({ home: { account, instances }, refresh }: { home: Home; refresh: () => void }) {
  const [joinUrls, setJoinUrls] = useState(new Map<string, string>());

  async function makeLink(name: string, rejoin = false): Promise<void> {
    const { joinUrl } = await act('account_join_link', { name, rejoin });
    setJoinUrls((known) => new Map(known).set(name, joinUrl));
    refresh();
  }

  if (instances.length === 0) {
    return (
      <Page title="Instances">
        {account.mayOwnInstances ? (
          <Card
            title="Add your first instance"
            about="An instance is a machine with MCP tools. Name it, run one command there, and it gets a URL for any client."
          >
            <Form class="stack narrow" action="Get the command" run={({ text }) => makeLink(text('name'))}>
              <NameField />
            </Form>
          </Card>
        ) : (
          <div class="card">
            <Empty title="No instance is shared with you">Ask one of its managers for an invitation.</Empty>
          </div>
        )}
      </Page>
    );
  }

  const add = account.mayOwnInstances && (
    <Confirm
      button="Add an instance"
      title="Add an instance"
      action="Get the command"
      run={({ text }) => makeLink(text('name'))}
    >
      <NameField />
    </Confirm>
  );
  return (
    <Page title="Instances" about="The machines whose tools you can reach through this gateway." aside={add}>
      {instances.map((instance) => (
        <Instance
          key={instance.name}
          instance={instance}
          expanded={instances.length === 1}
          joinUrl={joinUrls.get(instance.name)}
          renew={() => makeLink(instance.name, true)}
        />
      ))}
    </Page>
  );
}
