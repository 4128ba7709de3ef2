import type { Consent } from '../../../../contracts/admin-lane.ts';
import type { ConsoleResults } from '../../../../contracts/console.ts';
import type { Entry } from '../../../../contracts/entry.ts';
import { ask } from '../api.ts';
import { ActionButton } from '../kit/buttons.tsx';
import { Confirm } from '../kit/dialog.tsx';
import { Field } from '../kit/form.tsx';
import { Card } from '../kit/page.tsx';
import { Badge, Empty, Loaded, Notice } from '../kit/states.tsx';
import { type Column, Pager, Table, usePages } from '../kit/table.tsx';
import { Time } from '../kit/time.tsx';
import { FAST_MS, type Polled, usePoll } from '../poll.ts';
import { Link, viewPath } from '../router.tsx';
import { capitalized, fieldOf } from './words.ts';

/** For this long, an access is announced above the instance's activity. */
const RECENT_MS = 7 * 86_400_000;

const MINUTES = { '1 hour': 60, '4 hours': 240, '1 day': 1440, '7 days': 10_080 };

const SETTINGS: Record<Consent['adminAccess'], string> = {
  diagnose: 'Admins may diagnose this instance at any time, giving a reason.',
  ask: 'Admins may diagnose this instance only while a manager consents.',
  off: 'Admins may not diagnose this instance.',
};

const isGranted = ({ adminAccess, grantedUntil }: Consent) => adminAccess === 'ask' && (grantedUntil ?? 0) > Date.now();
const wasRefused = (access: Entry) => fieldOf(access, 'status') === 'refused';

/** An access during an outage is journalled later than it happened. */
const timeOf = (access: Entry) => fieldOf(access, 'accessedAt') || access.at;

interface AlertProps {
  instance: string;
  consent: Consent;
  adminAccesses: Entry[];
}

export function AdminAlert({ instance, consent, adminAccesses }: AlertProps) {
  const access = adminAccesses.find(({ at }) => Date.parse(at) > Date.now() - RECENT_MS);
  if (!access && !isGranted(consent)) return null;
  return (
    <Notice>
      {access && (
        <>
          <strong>
            Admin <bdi>{fieldOf(access, 'name')}</bdi> {wasRefused(access) ? 'was refused access to' : 'looked at'} this
            instance <Time at={timeOf(access)} />:
          </strong>{' '}
          “<bdi>{fieldOf(access, 'reason')}</bdi>”.{' '}
        </>
      )}
      {isGranted(consent) && (
        <>
          Consent to admin access ends <Time at={consent.grantedUntil} />.{' '}
        </>
      )}
      <Link to={viewPath('instances', instance, 'admin-access')}>See all accesses</Link>
    </Notice>
  );
}

function ConsentControls({ instance, consent, refresh }: { instance: string; consent: Consent; refresh: () => void }) {
  const consentFor = (minutes: number) => ask(instance, 'consent', { minutes }).then(refresh);
  const granted = isGranted(consent);
  return (
    <div class="row">
      {granted ? (
        <Badge tone="notice">
          Granted until <Time at={consent.grantedUntil} exact />
        </Badge>
      ) : (
        <Badge>Not granted</Badge>
      )}
      <Confirm
        button={granted ? 'Change' : 'Grant access'}
        title="Let admins diagnose this instance?"
        action="Grant"
        run={({ text }) => consentFor(Number(text('minutes')))}
      >
        <Field label="From now, for">
          <select name="minutes">
            {Object.entries(MINUTES).map(([title, minutes]) => (
              <option value={minutes}>{title}</option>
            ))}
          </select>
        </Field>
      </Confirm>
      {granted && (
        <ActionButton kind="danger" run={() => consentFor(0)}>
          Revoke
        </ActionButton>
      )}
    </div>
  );
}

const COLUMNS: Column<Entry>[] = [
  { title: 'Admin', cell: (access) => <bdi class="name">{fieldOf(access, 'name')}</bdi> },
  { title: 'Reason', cell: (access) => <bdi>{fieldOf(access, 'reason')}</bdi> },
  { title: 'Asked for', cell: (access) => capitalized(fieldOf(access, 'what')) },
  {
    title: 'Outcome',
    cell: (access) => (wasRefused(access) ? <Badge>Refused</Badge> : <Badge tone="notice">Shown</Badge>),
  },
  { title: 'When', cell: (access) => <Time at={timeOf(access)} exact /> },
];

export function AdminAccess({
  instance,
  overview,
}: {
  instance: string;
  overview: Polled<ConsoleResults['overview']>;
}) {
  const pages = usePages();
  const query = { type: 'admin.access', cursor: pages.cursor };
  const accesses = usePoll(() => ask(instance, 'activity', query), FAST_MS, [instance, query]);
  const empty = (
    <Empty title="No admin has looked at this instance">Every attempt is journalled with its reason.</Empty>
  );
  return (
    <>
      <Card
        title="Consent"
        about="The gateway's admins can ask for health and versions, never for arguments or results."
      >
        <Loaded from={overview}>
          {({ managing }) =>
            managing && (
              <>
                <p>
                  {SETTINGS[managing.consent.adminAccess]}
                  <small>
                    That is <code>"adminAccess": "{managing.consent.adminAccess}"</code> in postern.json. It can be
                    "diagnose", "ask" or "off".
                  </small>
                </p>
                {managing.consent.adminAccess === 'ask' && (
                  <ConsentControls instance={instance} consent={managing.consent} refresh={overview.refresh} />
                )}
              </>
            )
          }
        </Loaded>
      </Card>
      <Card title="Accesses">
        <Loaded from={accesses}>
          {({ entries }) => (
            <Table label="Accesses" rows={entries} keyOf={({ seq }) => seq} columns={COLUMNS} empty={empty} />
          )}
        </Loaded>
        <Pager pages={pages} next={accesses.data?.nextCursor} />
      </Card>
    </>
  );
}
