import { hasPlatformRole, PLATFORM_ROLES, type PlatformRole } from '../../../../contracts/roles.ts';
import type { Director } from '../action-results.ts';
import { act } from '../api.ts';
import { ActionButton, Copyable } from '../kit/buttons.tsx';
import { Confirm } from '../kit/dialog.tsx';
import { type Entered, Field } from '../kit/form.tsx';
import { Card } from '../kit/page.tsx';
import { Badge } from '../kit/states.tsx';
import { SLOW_MS } from '../poll.ts';
import { DirectorTable } from './director-table.tsx';
import { type AdminProps, useListing } from './listing.ts';

function RoleField({ myRole, held }: AdminProps & { held: PlatformRole }) {
  return (
    <Field
      label="Platform role"
      hint="Admins manage accounts and diagnose instances. Owners also outrank them, and rotate keys."
    >
      <select name="role">
        {PLATFORM_ROLES.filter((role) => hasPlatformRole(myRole, role)).map((role) => (
          <option key={role} selected={role === held}>
            {role}
          </option>
        ))}
      </select>
    </Field>
  );
}

const invitation = ({ inviteUrl }: { inviteUrl: string }) => (
  <>
    <p>Send them this link. It is shown only now, and whoever opens it first becomes the account.</p>
    <Copyable what="the invitation" text={inviteUrl} />
  </>
);

function Controls({
  myRole,
  of: { id: director, name, role, disabled },
  refresh,
}: AdminProps & { of: Director; refresh: () => void }) {
  const who = <bdi>{name}</bdi>;
  if (disabled)
    return (
      <ActionButton label={`Enable ${name}`} run={() => act('platform_enable', { director }).then(refresh)}>
        Enable
      </ActionButton>
    );
  return (
    <>
      <Confirm
        button="Invite"
        label={`Invite ${name}`}
        title={<>Invite {who}</>}
        action="Make a link"
        run={() => act('platform_invite', { director })}
        outcome={invitation}
      >
        <p>With the link, an account that has never been used chooses how it signs in.</p>
      </Confirm>
      <Confirm
        button="Role"
        label={`Role of ${name}`}
        title={<>Role of {who}</>}
        action="Save"
        run={({ text }) => act('platform_set_role', { director, role: text('role') }).then(refresh)}
      >
        <RoleField myRole={myRole} held={role} />
      </Confirm>
      <Confirm
        button="Sign out"
        label={`Sign out ${name}`}
        title={<>Sign {who} out everywhere?</>}
        run={() => act('platform_sign_out', { director })}
        outcome={() => <p>They are signed out.</p>}
      >
        <p>All their tokens, clients and browsers lose access. They can sign in again.</p>
      </Confirm>
      <Confirm
        button="Disable"
        label={`Disable ${name}`}
        kind="danger"
        title={<>Disable {who}?</>}
        run={() => act('platform_disable', { director }).then(refresh)}
      >
        <p>They cannot sign in until an admin enables them, and their tokens are void for good.</p>
      </Confirm>
    </>
  );
}

export function Directors({ myRole }: AdminProps) {
  const listing = useListing('platform_directors', SLOW_MS);
  const { refresh } = listing.polled;

  async function addAndInvite({ text }: Entered) {
    const { id } = await act('platform_add_director', { email: text('email'), name: text('name'), role: text('role') });
    refresh();
    return act('platform_invite', { director: id });
  }

  const add = (
    <Confirm
      button="Add a Director"
      kind="primary"
      title="Add a Director"
      action="Add"
      run={addAndInvite}
      outcome={invitation}
    >
      <Field label="Name">
        <input name="name" required autocomplete="off" />
      </Field>
      <Field label="Email">
        <input name="email" type="email" required autocomplete="off" />
      </Field>
      <RoleField myRole={myRole} held="director" />
    </Confirm>
  );
  return (
    <Card
      title="Directors"
      about="Everyone with an account here. A platform role grants nothing on an instance."
      aside={add}
    >
      <DirectorTable
        myRole={myRole}
        listing={listing}
        columns={[
          { title: 'Role', cell: ({ role }) => role },
          {
            title: 'State',
            cell: ({ disabled }) =>
              disabled ? <Badge tone="danger">Disabled</Badge> : <Badge tone="good">Enabled</Badge>,
          },
        ]}
        controls={(director) => <Controls myRole={myRole} of={director} refresh={refresh} />}
      />
    </Card>
  );
}
