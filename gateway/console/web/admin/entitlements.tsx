import { ENTITLEMENT_PARTS } from '../account/entitlement.tsx';
import type { Director } from '../action-results.ts';
import { act } from '../api.ts';
import { Confirm } from '../kit/dialog.tsx';
import { type Entered, Field } from '../kit/form.tsx';
import { Card } from '../kit/page.tsx';
import { SLOW_MS } from '../poll.ts';
import { DirectorTable } from './director-table.tsx';
import { type AdminProps, useListing } from './listing.ts';

const limitOf = (text: string) => (text === '' ? null : Number(text));

function Edit({ of: { id, name, entitlement }, refresh }: { of: Director; refresh: () => void }) {
  const day = entitlement.expiresAt?.slice(0, 'YYYY-MM-DD'.length) ?? '';

  async function save({ text }: Entered): Promise<void> {
    await act('platform_entitle', {
      director: id,
      // A date that was not touched keeps its time of day.
      expires: text('expires') === day ? undefined : text('expires') || null,
      maxInstances: limitOf(text('maxInstances')),
      callsPerSecond: limitOf(text('callsPerSecond')),
    });
    refresh();
  }

  return (
    <Confirm
      button="Edit"
      label={`Edit the entitlement of ${name}`}
      title={
        <>
          Entitlement of <bdi>{name}</bdi>
        </>
      }
      action="Save"
      run={save}
    >
      <Field label="Expires" hint="As this day begins in UTC. Empty for never.">
        <input name="expires" type="date" defaultValue={day} />
      </Field>
      <Field label="Instances" hint="How many they may own. Empty for no limit.">
        <input name="maxInstances" type="number" min={0} defaultValue={String(entitlement.maxInstances ?? '')} />
      </Field>
      <Field label="Calls a second" hint="Empty for the gateway's default.">
        <input name="callsPerSecond" type="number" min={1} defaultValue={String(entitlement.callsPerSecond ?? '')} />
      </Field>
    </Confirm>
  );
}

export function Entitlements({ myRole }: AdminProps) {
  const listing = useListing('platform_directors', SLOW_MS);
  return (
    <Card title="Entitlements" about="For how long, and how much, each Director may use the gateway.">
      <DirectorTable
        myRole={myRole}
        listing={listing}
        columns={ENTITLEMENT_PARTS}
        controls={(director) => <Edit of={director} refresh={listing.polled.refresh} />}
      />
    </Card>
  );
}
