import { hasPlatformRole } from '../../../../contracts/roles.ts';
import type { FleetInstance } from '../action-results.ts';
import { act } from '../api.ts';
import { Confirm } from '../kit/dialog.tsx';
import { Field } from '../kit/form.tsx';
import { Card } from '../kit/page.tsx';
import { Presence } from '../kit/presence.tsx';
import { Badge, Empty, Loaded } from '../kit/states.tsx';
import { Pager, Table } from '../kit/table.tsx';
import { ON_DEMAND } from '../poll.ts';
import { type AdminProps, useListing } from './listing.ts';
import { Report } from './report.tsx';

const ADMIN_ACCESS = { diagnose: 'Allowed', ask: 'When granted', off: 'Off' };

function presence({ online, lastSeenAt }: FleetInstance) {
  if (lastSeenAt === null) return <Badge>Never connected</Badge>;
  return <Presence of={{ state: online ? 'online' : 'offline', lastSeenAt }} />;
}

function Diagnose({ instance }: { instance: string }) {
  return (
    <Confirm
      button="Diagnose"
      label={`Diagnose ${instance}`}
      title={`Diagnosis of ${instance}`}
      run={({ text }) => act('fleet_diagnose', { instance, reason: text('reason') })}
      outcome={(diagnosis) => <Report of={diagnosis} />}
    >
      <Field label="Reason" hint="The instance's journal records your name and this reason, for its managers to read.">
        <input name="reason" required maxLength={500} autocomplete="off" />
      </Field>
    </Confirm>
  );
}

export function Fleet({ myRole }: AdminProps) {
  const { pages, polled } = useListing('fleet_list', ON_DEMAND);
  return (
    <Card
      title="Fleet"
      about="Each look at this list goes into the audit trail."
      aside={
        <button type="button" onClick={polled.refresh}>
          Refresh
        </button>
      }
    >
      <Loaded from={polled}>
        {({ instances, nextCursor }) => (
          <>
            <Table
              label="Fleet"
              rows={instances}
              keyOf={({ name }) => name}
              empty={<Empty title="No instances yet">Each Director adds their own, under Instances.</Empty>}
              columns={[
                { title: 'Instance', cell: ({ name }) => <strong>{name}</strong> },
                { title: 'Presence', cell: presence },
                { title: 'Owner', cell: ({ owner }) => <bdi>{owner}</bdi> },
                { title: 'Version', cell: ({ agentVersion }) => agentVersion ?? <span class="muted">Unknown</span> },
                { title: 'Admin access', cell: ({ adminAccess }) => adminAccess && ADMIN_ACCESS[adminAccess] },
                {
                  title: 'Controls',
                  kind: 'controls',
                  cell: ({ name, ownerRole }) => hasPlatformRole(myRole, ownerRole) && <Diagnose instance={name} />,
                },
              ]}
            />
            <Pager pages={pages} next={nextCursor} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
