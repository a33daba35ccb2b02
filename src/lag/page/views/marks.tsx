/** The small things that every view shows in the same way. */
import { Fragment, h, type ComponentChildren, type VNode } from 'preact';
import { printable } from '../../../base/formats/printable.js';
import type { LagFigures, LagMember, LagStatus } from '../../report.js';
import { age, count, span } from '../format.js';

/** Each status has a shape and a word, so that none rests on colour. */
const SHAPES: Record<LagStatus, string> = {
  OK: 'M3 8.5l3.5 3.5L13 4.5',
  UNKNOWN: 'M5.5 5.5a2.5 2.5 0 1 1 3.7 2.2C8.4 8.2 8 8.7 8 9.7M8 13v.1',
  WARN: 'M8 2.5l6 11H2zM8 7.5v2',
  REWIND: 'M7.5 4l-4 4 4 4M13 4L9 8l4 4',
  STALL: 'M5.5 3.5v9M10.5 3.5v9',
  STOP: 'M4 4h8v8H4z',
};

export function Badge({ status }: { readonly status: LagStatus }): VNode {
  return (
    <span class="badge" data-status={status}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d={SHAPES[status]} />
      </svg>
      {status}
    </span>
  );
}

/** A name from the cluster, with invisible characters spelled out. Isolated, so that it cannot reorder its neighbours. */
export function Name({ of }: { readonly of: string }): VNode {
  return of === '' ? <i class="faint">(empty)</i> : <bdi class="name">{printable(of)}</bdi>;
}

/** Members often share a client id and a host, so the end of the member id tells them apart. */
export function MemberName({ of }: { readonly of: LagMember | null }): VNode {
  if (!of) return <i class="faint">nobody</i>;
  return (
    <span title={printable(`${of.memberId} at ${of.host}`)}>
      <Name of={of.groupInstanceId ?? of.clientId} /> <bdi class="faint">#{printable(of.memberId.slice(-6))}</bdi>
    </span>
  );
}

export function Tag({ title, children }: { readonly title: string; readonly children: ComponentChildren }): VNode {
  return (
    <small class="tag" title={title}>
      {children}
    </small>
  );
}

export function Figure({ of, as }: { readonly of: number | null; readonly as: (value: number) => string }): VNode {
  return of === null ? <i class="faint">unknown</i> : <span>{as(of)}</span>;
}

export function Records({ of }: { readonly of: LagFigures }): VNode {
  return (
    <>
      {of.lagBasis === 'offsets' && (
        <span class="faint" title="Too many to count, so markers, aborted records and compacted gaps may count too.">
          ≤
        </span>
      )}
      <Figure of={of.lag} as={count} />
      {of.lagBasis === 'raw' && <Tag title="The topic could not be read: this is a difference of offsets.">raw</Tag>}
    </>
  );
}

export function Seconds({ of }: { readonly of: LagFigures }): VNode {
  return (
    <>
      <Figure of={of.lagSeconds} as={span} />
      {of.isEstimate && of.lagSeconds !== null && (
        <Tag title="No record's timestamp could be used, or a share group's oldest record is not known.">estimate</Tag>
      )}
    </>
  );
}

/** What the views need to tell old figures from new. */
export interface Clock {
  readonly now: number;
  /** Every figure is old, whatever it says of itself. */
  readonly isCutOff: boolean;
}

export function isStale({ error }: LagFigures, clock: Clock): boolean {
  return clock.isCutOff || error !== null;
}

export function Stale({ of, clock }: { readonly of: LagFigures; readonly clock: Clock }): VNode | null {
  if (!isStale(of, clock)) return null;
  return (
    <Tag title={printable(of.error ?? 'No newer sample has arrived.')}>stale, {age(of.sampledAt, clock.now)} old</Tag>
  );
}

export function Blank({ title, children }: { readonly title: string; readonly children?: ComponentChildren }): VNode {
  return (
    <div class="blank faint">
      <strong role="status">{title}</strong>
      <p>{children}</p>
    </div>
  );
}

interface NoticeProps {
  readonly title: string;
  /** It is about the whole page. */
  readonly isWide?: boolean;
  readonly children: ComponentChildren;
}

/** Only the title is announced to a screen reader, since the rest may change every second. */
export function Notice({ title, isWide, children }: NoticeProps): VNode {
  return (
    <p class={isWide ? 'notice wide' : 'notice'}>
      <strong role={isWide ? 'alert' : undefined}>{title}</strong> {children}
    </p>
  );
}
