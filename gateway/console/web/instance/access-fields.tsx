import { useState } from 'preact/hooks';
import type { Person } from '../../../../contracts/console.ts';
import { LOCAL_ROLES, type LocalRole } from '../../../../contracts/roles.ts';
import { type Entered, Field } from '../kit/form.tsx';

export type Access = Pick<Person, 'role' | 'sources' | 'expiresAt'>;

const ROLES: Record<LocalRole, string> = {
  viewer: 'Viewer: reads',
  editor: 'Editor: reads and writes',
  manager: 'Manager: also approves, and changes people',
};

/** As a `datetime-local` input has it. */
function localMinute(time: number | null): string {
  if (time === null) return '';
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** What was entered in `AccessFields` that began from `before`. An expiry that was left alone keeps its seconds. */
export function accessFrom({ text, all }: Entered, before: Access): Access {
  const until = text('until');
  const chosenEnd = until ? new Date(until).getTime() : null;
  return {
    role: LOCAL_ROLES.find((role) => role === text('role')) ?? before.role,
    sources: text('reach') === 'chosen' ? all('source') : null,
    expiresAt: until === localMinute(before.expiresAt) ? before.expiresAt : chosenEnd,
  };
}

export function AccessFields({ access, sources }: { access: Access; sources: string[] }) {
  const [role, setRole] = useState<string>(access.role);
  const [reach, setReach] = useState(access.sources ? 'chosen' : 'default');
  // A source that is granted but not running now must not be dropped unnoticed.
  const offered = [...new Set([...sources, ...(access.sources ?? [])])];
  return (
    <>
      <Field label="Role">
        <select name="role" value={role} onChange={({ currentTarget }) => setRole(currentTarget.value)}>
          {LOCAL_ROLES.map((each) => (
            <option value={each}>{ROLES[each]}</option>
          ))}
        </select>
      </Field>
      <Field label="Sources">
        <select name="reach" value={reach} onChange={({ currentTarget }) => setReach(currentTarget.value)}>
          <option value="default">{role === 'viewer' ? 'None' : 'All, including later ones'}</option>
          <option value="chosen">Only those that I choose</option>
        </select>
      </Field>
      {reach === 'chosen' && (
        <fieldset class="ticks" aria-label="Granted sources">
          {offered.map((source) => (
            <label key={source}>
              <input type="checkbox" name="source" value={source} defaultChecked={access.sources?.includes(source)} />
              <bdi>{source}</bdi>
            </label>
          ))}
          {offered.length === 0 && <small>This instance has no sources yet.</small>}
        </fieldset>
      )}
      <Field label="Access ends" hint="Leave it empty for access without an end.">
        <input type="datetime-local" name="until" max="9999-12-31T23:59" defaultValue={localMinute(access.expiresAt)} />
      </Field>
    </>
  );
}
