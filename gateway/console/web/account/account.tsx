import type { Home } from '../../../../contracts/console-api.ts';
import { act, changePassword, signOut } from '../api.ts';
import { ActionButton } from '../kit/buttons.tsx';
import { Field, Form } from '../kit/form.tsx';
import { Card, Facts, Page } from '../kit/page.tsx';
import { Loaded } from '../kit/states.tsx';
import { SLOW_MS, usePoll } from '../poll.ts';
import { ENTITLEMENT_PARTS } from './entitlement.tsx';
import { Clients, Tokens } from './grants.tsx';

function Entitlement() {
  const polled = usePoll(() => act('account_show'), SLOW_MS);
  return (
    <Card title="Entitlement" about="Set by the gateway's admins.">
      <Loaded from={polled}>
        {(me) => (
          <Facts
            of={{
              'Platform role': me.role,
              ...Object.fromEntries(ENTITLEMENT_PARTS.map(({ title, cell }) => [title, cell(me)])),
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Password({ account: { hasPassword, login } }: Pick<Home, 'account'>) {
  if (!hasPassword) return <Card title="Password" about="This account signs in without a password." />;
  return (
    <Card title="Password" about="Changing it signs you out everywhere, and ends all your clients and tokens.">
      <Form
        class="stack narrow"
        action="Change password"
        run={({ text }) => changePassword(text('current'), text('next'))}
      >
        <input hidden readOnly autocomplete="username" value={login} />
        <Field label="Current password">
          <input name="current" type="password" required autocomplete="current-password" />
        </Field>
        <Field label="New password" hint="A few unrelated words make a good one.">
          <input name="next" type="password" required autocomplete="new-password" />
        </Field>
      </Form>
    </Card>
  );
}

export function AccountView({ account }: Pick<Home, 'account'>) {
  const about = (
    <>
      <bdi>{account.name}</bdi> · <bdi>{account.login}</bdi>
    </>
  );
  return (
    <Page title="Account" about={about} aside={<ActionButton run={signOut}>Sign out</ActionButton>}>
      <Clients />
      <Tokens />
      <Entitlement />
      <Password account={account} />
    </Page>
  );
}
