import { useState } from 'preact/hooks';
import { clientSnippets, type Snippet } from '../../../../contracts/client-snippets.ts';
import { Copyable } from '../kit/buttons.tsx';

const LOOPBACK = /^(?:localhost|127\.0\.0\.1|\[::1\])$/;

/** How to point each common client at an instance. */
export function Connect({ name, url, expanded }: { name: string; url: string; expanded: boolean }) {
  const local = LOOPBACK.test(new URL(url).hostname);
  // These connect from their makers' servers, which cannot reach this machine.
  const hosted = local ? [] : ['Claude', 'ChatGPT'];
  const snippets: Snippet[] = [
    ...clientSnippets(name, url),
    ...hosted.map((client) => ({ client, place: 'add a custom connector in its settings, with this URL', text: url })),
  ];
  const [chosen, choose] = useState(0);
  const snippet = snippets[chosen];
  return (
    <details open={expanded}>
      <summary>Connect a client</summary>
      <div class="stack connect">
        <div class="heading">
          <div class="choices" role="group" aria-label="Client">
            {snippets.map(({ client }, index) => (
              <button key={client} type="button" aria-pressed={index === chosen} onClick={() => choose(index)}>
                {client}
              </button>
            ))}
          </div>
          {snippet?.installUrl && (
            <a class="button" href={snippet.installUrl}>
              Add to {snippet.client}
            </a>
          )}
        </div>
        {snippet && (
          <>
            <p>
              For {snippet.client}, {snippet.place}:
            </p>
            <Copyable key={snippet.client} what={`the snippet for ${snippet.client}`} text={snippet.text} />
          </>
        )}
        <small>
          The client then opens a browser, in which you sign in.
          {local && (
            <>
              {' '}
              Under <code>postern dev</code>, use the snippets in its terminal, which carry a token.
            </>
          )}
        </small>
      </div>
    </details>
  );
}
