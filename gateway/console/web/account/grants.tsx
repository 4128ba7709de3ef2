import type { ComponentChildren } from 'preact';
import type { Grant } from '../action-results.ts';
import { act } from '../api.ts';
import { Confirm } from '../kit/dialog.tsx';
import { Card } from '../kit/page.tsx';
import { Badge, Empty, Loaded } from '../kit/states.tsx';
import { Table } from '../kit/table.tsx';
import { Time } from '../kit/time.tsx';
import { SLOW_MS, usePoll } from '../poll.ts';

interface GrantsProps {
  title: string;
  about: string;
  noun: string;
  load: () => Promise<Grant[]>;
  empty: ComponentChildren;
}

function Grants({ title, about, noun, load, empty }: GrantsProps) {
  const polled = usePoll(load, SLOW_MS);

  function revoke({ id, client = id, current }: Grant) {
    if (current) return <Badge tone="good">This browser</Badge>;
    return (
      <Confirm
        button="Revoke"
        label={`Revoke ${client}`}
        kind="danger"
        title={
          <>
            Revoke <bdi>{client}</bdi>?
          </>
        }
        run={() => act('account_revoke', { id }).then(polled.refresh)}
      >
        <p>It loses its access, and this cannot be undone.</p>
      </Confirm>
    );
  }

  return (
    <Card title={title} about={about}>
      <Loaded from={polled}>
        {(grants) => (
          <Table
            label={title}
            rows={grants}
            keyOf={({ id }) => id}
            empty={empty}
            columns={[
              {
                title: noun,
                cell: ({ id, client }) =>
                  client ? (
                    <strong>
                      <bdi>{client}</bdi>
                    </strong>
                  ) : (
                    <code>{id}</code>
                  ),
              },
              { title: 'Instance', cell: ({ instance }) => instance ?? 'All of yours' },
              { title: 'Scopes', cell: ({ scopes }) => scopes.join(', ') },
              { title: 'Created', cell: ({ createdAt }) => <Time at={createdAt} /> },
              { title: 'Last used', cell: ({ lastUsedAt }) => <Time at={lastUsedAt} /> },
              { title: 'Expires', cell: ({ expiresAt }) => <Time at={expiresAt} /> },
              { title: 'Controls', kind: 'controls', cell: revoke },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

export const Clients = () => (
  <Grants
    title="Connected clients"
    about="What you have signed in to, and allowed to act as you."
    noun="Client"
    load={async () => (await act('account_clients')).clients}
    empty={<Empty title="No clients">Give a client an instance's URL, and sign in when it asks.</Empty>}
  />
);

export const Tokens = () => (
  <Grants
    title="Tokens"
    about="For scripts, and for clients that cannot sign in. Their secrets are never shown again."
    noun="Token"
    load={async () => (await act('account_tokens')).tokens}
    empty={
      <Empty title="No tokens">
        The gateway's operator makes one with <code>postern gateway token create</code>.
      </Empty>
    }
  />
);
