import { Fragment, h, type VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { printable } from '../../../base/formats/printable.js';
import { counted } from '../../analysis/wording.js';
import type { Field, RecordAnswer, Sent } from '../../server/api.js';
import type { Target } from '../commands.js';
import { lineOf, renderingsOf } from '../content.js';
import { count } from '../format.js';
import { Notice } from './marks.js';

const TIMEOUT_MS = 30_000;
const UNAUTHORIZED = 401;

/** Only in memory: in the address or in storage, it would outlive the visit. */
let token = '';

type Outcome = { readonly record: Sent<RecordAnswer> } | { readonly status: number; readonly message: string };

/** Asks for the record once. Give it the offset as its key, so that it starts anew for another. */
export function StuckRecord({ target, offset }: { readonly target: Target; readonly offset: string }): VNode {
  const [outcome, setOutcome] = useState<Outcome>();
  const load = (): void => {
    setOutcome(undefined);
    void fetchRecord(target, offset).then(setOutcome);
  };
  useEffect(load, []);
  if (!outcome) return <p class="faint">Reading the record</p>;
  if ('record' in outcome) return <Content record={outcome.record} />;
  const needsToken = outcome.status === UNAUTHORIZED;
  return (
    <form
      class="line wrap ask"
      onSubmit={(event) => {
        event.preventDefault();
        token = event.currentTarget.querySelector('input')?.value.trim() ?? token;
        load();
      }}
    >
      <span role="status">{needsToken && token ? 'That is not the token.' : printable(outcome.message)}</span>
      {needsToken && <input type="password" aria-label="Token" autocomplete="off" required pattern="\s*[!-~]+\s*" />}
      <button>{needsToken ? 'Show the record' : 'Try again'}</button>
    </form>
  );
}

async function fetchRecord({ groupId, topic, partition }: Target, offset: string): Promise<Outcome> {
  const query = new URLSearchParams({ group: groupId, topic, partition: String(partition), offset });
  try {
    const response = await fetch(`api/record?${query.toString()}`, {
      headers: token ? { authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.ok) return { record: (await response.json()) as Sent<RecordAnswer> };
    return { status: response.status, message: ((await response.json()) as { message: string }).message };
  } catch {
    return { status: 0, message: 'The lag server did not answer.' };
  }
}

function Content({ record }: { readonly record: Sent<RecordAnswer> }): VNode {
  const { timestamp, key, value, headers, headerCount } = record;
  // A producer may write a timestamp that is no date.
  const date = new Date(timestamp);
  const time = Number.isNaN(date.getTime()) ? String(timestamp) : date.toISOString();
  return (
    <>
      <p class="faint">{timestamp < 0 ? 'It has no timestamp.' : `Its timestamp is ${time}.`}</p>
      <FieldView title="Key" field={key} />
      <section aria-label="Headers">
        <h5>
          Headers{' '}
          <span class="faint">
            {headers.length < headerCount && `the first ${count(headers.length)} of `}
            {headerCount === 0 ? 'none' : count(headerCount)}
          </span>
        </h5>
        {headerCount > 0 && (
          <pre tabIndex={0}>
            {headers.map((header, index) => (
              <div key={index}>
                <bdi class="faint">{lineOf(header.name)}:</bdi>{' '}
                {header.value ? <bdi>{lineOf(header.value)}</bdi> : <i class="faint">null</i>}
              </div>
            ))}
          </pre>
        )}
      </section>
      <FieldView title="Value" field={value} />
    </>
  );
}

function FieldView({ title, field }: { readonly title: string; readonly field: Field | null }): VNode {
  const renderings = useMemo(() => (field && field.size > 0 ? renderingsOf(field) : []), [field]);
  const [place, setPlace] = useState(0);
  const chosen = renderings[place];
  return (
    <section aria-label={title}>
      <div class="line wrap chips">
        <h5>
          {title} <span class="faint">{field ? counted(field.size, 'byte') : 'null'}</span>
        </h5>
        {renderings.map(({ name }, index) => (
          <button key={name} aria-pressed={index === place} onClick={() => setPlace(index)}>
            {name}
          </button>
        ))}
      </div>
      {field?.decodingError !== undefined && (
        <Notice title="It could not be decoded.">{printable(field.decodingError)}</Notice>
      )}
      {chosen && (
        <pre class={chosen.name === 'Hex' ? 'hex' : undefined} tabIndex={0}>
          {chosen.text}
        </pre>
      )}
      {chosen && chosen.shown < chosen.size && (
        <p class="faint">
          Cut at {count(chosen.shown)} of {counted(chosen.size, 'byte')}.
        </p>
      )}
    </section>
  );
}
