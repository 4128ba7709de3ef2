import { useEffect, useRef, useState } from 'preact/hooks';
import type { ConsoleResults } from '../../../../contracts/console.ts';
import { ask } from '../api.ts';
import { ActionButton } from '../kit/buttons.tsx';
import { Confirm } from '../kit/dialog.tsx';
import { Field } from '../kit/form.tsx';
import { Card, Facts } from '../kit/page.tsx';
import { Empty, Loaded, Notice } from '../kit/states.tsx';
import { Time } from '../kit/time.tsx';
import { SLOW_MS, usePoll } from '../poll.ts';
import { Link, viewPath } from '../router.tsx';
import { hidesCharacters, Verbatim } from './verbatim.tsx';

const ENDINGS = {
  Approved: 'The call runs with the arguments that you saw, unless its caller has since lost the right to it.',
  Denied: 'The call will not run, and its caller is told.',
  'No longer waiting': 'This call was decided or cancelled, or it has expired.',
};
type Ending = keyof typeof ENDINGS;

interface RequestProps {
  instance: string;
  request: ConsoleResults['approval'];
  onDecided: (ending: Ending) => void;
}

function Exactly({ title, json }: { title: string; json: string }) {
  return (
    <>
      <h3>{title}</h3>
      {hidesCharacters(json) && (
        <Notice>They hold invisible or direction-changing characters, which are marked and shown as escapes.</Notice>
      )}
      <pre dir="ltr">
        <Verbatim text={json} />
      </pre>
    </>
  );
}

/** The arguments are never cut short or put in a scrolling box, and the only way to Approve leads past all of them. */
function Request({ instance, request, onDecided }: RequestProps) {
  const { operationId: id, tool, source, actor, startedAt, expiresAt, argumentsJson, alsoSentJson } = request;
  return (
    <>
      <Facts
        of={{
          Tool: <bdi class="tool">{tool}</bdi>,
          Source: <bdi>{source ?? 'Built in'}</bdi>,
          Who: <bdi>{actor?.name}</bdi>,
          Asked: <Time at={startedAt} />,
          Expires: <Time at={expiresAt} />,
        }}
      />
      <Exactly title="Exact arguments" json={argumentsJson} />
      {alsoSentJson && <Exactly title="Other values sent to the tool" json={alsoSentJson} />}
      <div class="decision">
        <Confirm
          kind="danger"
          button="Deny"
          title="Deny this call?"
          action="Deny it"
          run={({ text }) => ask(instance, 'deny', { id, reason: text('reason') }).then(() => onDecided('Denied'))}
        >
          <Field label="Reason" hint="Optional. The caller sees it, and the journal keeps it.">
            <input name="reason" maxLength={500} autoComplete="off" />
          </Field>
        </Confirm>
        <ActionButton kind="primary" run={() => ask(instance, 'approve', { id }).then(() => onDecided('Approved'))}>
          Approve
        </ActionButton>
      </div>
    </>
  );
}

/** Takes the focus, since the buttons that had it are gone. */
function Ended({ instance, ending }: { instance: string; ending: Ending }) {
  const notice = useRef<HTMLDivElement>(null);
  useEffect(() => notice.current?.focus(), []);
  return (
    <div ref={notice} class="card" tabIndex={-1}>
      <Empty title={ending}>
        <p>{ENDINGS[ending]}</p>
        <Link to={viewPath('instances', instance, 'approvals')}>See what else is waiting</Link>
      </Empty>
    </div>
  );
}

/** Arguments can be large, so they are fetched seldom, and at once when the number `waiting` changes. */
export function Approval({ instance, id, waiting }: { instance: string; id: string; waiting: number | undefined }) {
  const [decided, setDecided] = useState<Ending>();
  const polled = usePoll(() => ask(instance, 'approval', { id }), SLOW_MS, [instance, id]);
  useEffect(polled.refresh, [waiting]);
  const ending = decided ?? (polled.problem?.code === 'not_possible' ? 'No longer waiting' : undefined);
  return (
    <div class="approval">
      {ending ? (
        <Ended instance={instance} ending={ending} />
      ) : (
        <Card title="Approve this call?">
          <Loaded from={polled}>
            {(request) => <Request instance={instance} request={request} onDecided={setDecided} />}
          </Loaded>
        </Card>
      )}
    </div>
  );
}
