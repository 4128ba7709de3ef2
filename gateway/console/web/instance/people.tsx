import type { ConsoleResults, Person } from '../../../../contracts/console.ts';
import { ask } from '../api.ts';
import { Copyable } from '../kit/buttons.tsx';
import { Confirm } from '../kit/dialog.tsx';
import { Field } from '../kit/form.tsx';
import { Card } from '../kit/page.tsx';
import { Badge, Empty, Loaded } from '../kit/states.tsx';
import { type Column, Table } from '../kit/table.tsx';
import { Time } from '../kit/time.tsx';
import { FAST_MS, usePoll } from '../poll.ts';
import { type Access, AccessFields, accessFrom } from './access-fields.tsx';
import { capitalized } from './words.ts';

type Invitation = ConsoleResults['people']['invitations'][number];

const LEAST_ACCESS: Access = { role: 'viewer', sources: null, expiresAt: null };

function reachOf({ role, sources }: Access): string {
  if (sources) return sources.join(', ') || 'None';
  return role === 'viewer' ? 'None' : 'All';
}

const ACCESS_COLUMNS: Column<Access>[] = [
  { title: 'Role', cell: ({ role }) => capitalized(role) },
  { title: 'Sources', cell: (access) => <bdi>{reachOf(access)}</bdi> },
  {
    title: 'Access ends',
    cell: ({ expiresAt }) =>
      expiresAt !== null && expiresAt <= Date.now() ? <Badge tone="notice">Expired</Badge> : <Time at={expiresAt} />,
  },
];

interface Registry {
  instance: string;
  sources: string[];
  refresh: () => void;
}

function Invite({ instance, sources, refresh }: Registry) {
  return (
    <Confirm
      kind="primary"
      button="Invite someone"
      title="Invite someone"
      action="Make the link"
      run={(entered) =>
        ask(instance, 'invite', { name: entered.text('name'), ...accessFrom(entered, LEAST_ACCESS) }).finally(refresh)
      }
      outcome={({ inviteUrl, linkExpiresAt }) => (
        <>
          <p>
            Send this link to them alone. It works once, expires <Time at={linkExpiresAt} />, and is not shown again.
          </p>
          <Copyable text={inviteUrl} what="the invitation link" />
        </>
      )}
    >
      <Field label="Name">
        <input name="name" required maxLength={100} autoComplete="off" />
      </Field>
      <AccessFields access={LEAST_ACCESS} sources={sources} />
    </Confirm>
  );
}

function PersonControls({ instance, sources, refresh, person }: Registry & { person: Person }) {
  const { id, name } = person;
  return (
    <>
      <Confirm
        button="Change"
        label={`Change the access of ${name}`}
        title={
          <>
            Access of <bdi>{name}</bdi>
          </>
        }
        action="Save"
        run={(entered) => ask(instance, 'changePerson', { id, ...accessFrom(entered, person) }).then(refresh)}
      >
        <AccessFields access={person} sources={sources} />
      </Confirm>
      <Confirm
        kind="danger"
        button="Remove"
        label={`Remove ${name}`}
        title="Remove this person?"
        run={() => ask(instance, 'removePerson', { id }).then(refresh)}
      >
        <p>
          <bdi>{name}</bdi> loses access at once, and their stored credentials are deleted. The journal keeps what they
          did.
        </p>
      </Confirm>
    </>
  );
}

function Invitations({ instance, refresh, invitations }: Registry & { invitations: Invitation[] }) {
  const withdraw = ({ id, name }: Invitation) => (
    <Confirm
      kind="danger"
      button="Withdraw"
      label={`Withdraw the invitation of ${name}`}
      title="Withdraw this invitation?"
      run={() => ask(instance, 'withdrawInvitation', { id }).then(refresh)}
    >
      <p>
        The link for <bdi>{name}</bdi> stops working.
      </p>
    </Confirm>
  );
  return (
    <Card title="Invitations">
      <Table<Invitation>
        label="Invitations"
        rows={invitations}
        keyOf={({ id }) => id}
        empty={<Empty title="No open invitations">A link is listed here until it is used or expires.</Empty>}
        columns={[
          { title: 'Name', cell: ({ name }) => <bdi class="name">{name}</bdi> },
          ...ACCESS_COLUMNS,
          { title: 'Link expires', cell: ({ linkExpiresAt }) => <Time at={linkExpiresAt} /> },
          { title: 'Controls', kind: 'controls', cell: withdraw },
        ]}
      />
    </Card>
  );
}

export function People({ instance, myId }: { instance: string; myId: string | undefined }) {
  const polled = usePoll(() => ask(instance, 'people', {}), 2 * FAST_MS, [instance]);
  const registry = { instance, sources: polled.data?.sources ?? [], refresh: polled.refresh };
  const columns: Column<Person>[] = [
    {
      title: 'Name',
      cell: ({ id, name }) => (
        <>
          <bdi class="name">{name}</bdi> {id === myId && <Badge>You</Badge>}
        </>
      ),
    },
    ...ACCESS_COLUMNS,
    { title: 'Controls', kind: 'controls', cell: (person) => <PersonControls {...registry} person={person} /> },
  ];
  return (
    <>
      <Card title="People" about="Who may use this instance." aside={polled.data && <Invite {...registry} />}>
        <Loaded from={polled}>
          {({ people }) => <Table label="People" rows={people} keyOf={({ id }) => id} columns={columns} />}
        </Loaded>
      </Card>
      {polled.data && <Invitations {...registry} invitations={polled.data.invitations} />}
    </>
  );
}
