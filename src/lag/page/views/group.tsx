import { Fragment, h, type VNode } from 'preact';
import { printable } from '../../../base/formats/printable.js';
import { counted } from '../../analysis/wording.js';
import type { OpenTransaction } from '../../report.js';
import type { GroupAnswer, GroupSummary, Sent } from '../../server/api.js';
import type { Feed } from '../feed.js';
import { age, count, moment, partitionRanges, rate, span } from '../format.js';
import { linkTo, type Route } from '../route.js';
import { Chart, type Line } from './chart.js';
import { Badge, Blank, isStale, Name, Notice, Stale, type Clock } from './marks.js';
import { Members, OwnershipChanges } from './members.js';
import { Partitions } from './partitions.js';
import { Rows } from './rows.js';
import { Tiles } from './tiles.js';

const RECORDS: readonly Line[] = [{ field: 'lag', label: 'Unread', colour: '--blue' }];
const SECONDS: readonly Line[] = [{ field: 'lagSeconds', label: 'Behind by', colour: '--violet' }];
const RATES: readonly Line[] = [
  { field: 'inRate', label: 'In', colour: '--faint', isDashed: true },
  { field: 'outRate', label: 'Out', colour: '--teal' },
];

interface Props {
  readonly groupId: string;
  readonly detail: Feed['detail'];
  /** What the list last had of it, while the server is away. */
  readonly summary: GroupSummary | undefined;
  readonly route: Route;
  readonly clock: Clock;
}

export function GroupView({ groupId, detail, summary, route, clock }: Props): VNode {
  const group = typeof detail === 'object' ? detail.group : detail === undefined ? summary : undefined;
  return (
    <article class={group && isStale(group, clock) ? 'group stale' : 'group'} aria-labelledby="group-name">
      <header class="line wrap">
        <h2 id="group-name" tabIndex={-1}>
          <Name of={groupId} />
        </h2>
        {group && <Badge status={group.status} />}
        {group && <Stale of={group} clock={clock} />}
        <a class="back small" href={linkTo({ ...route, group: null })} aria-keyshortcuts="Escape">
          ← All groups
        </a>
      </header>
      {typeof detail === 'object' && <Details answer={detail} clock={clock} />}
      {detail === undefined && summary && <LastFigures group={summary} />}
      {detail === undefined && !summary && <Blank title="Loading" />}
      {detail === 'gone' && (
        <Blank title="This group is gone">It was deleted, or its offsets expired. If it returns, it shows here.</Blank>
      )}
      {detail === 'absent' && (
        <Blank title="No such group">The cluster has no group of this name, or this server does not watch it.</Blank>
      )}
    </article>
  );
}

function LastFigures({ group }: { readonly group: GroupSummary }): VNode {
  return (
    <>
      <div class="verdict" data-status={group.status}>
        <p class="reason">{printable(group.reason)}</p>
      </div>
      <Tiles group={group} />
      <p class="faint">Its charts, partitions and members will show once the server answers.</p>
    </>
  );
}

function Transaction({ of, now }: { readonly of: Sent<OpenTransaction>; readonly now: number }): VNode {
  const { transactionalId, producerId, startedAt, partitions } = of;
  return (
    <li class="wrap">
      <b>{transactionalId === null ? `Producer ${producerId ?? 'unknown'}` : <Name of={transactionalId} />}</b>
      <span>{startedAt === null ? <i class="faint">age unknown</i> : `open for ${age(startedAt, now)}`}</span>
      <small class="faint">Committed reads stop at it in {partitionRanges(partitions)}.</small>
    </li>
  );
}

function Details({ answer, clock }: { readonly answer: Sent<GroupAnswer>; readonly clock: Clock }): VNode {
  const { group, history } = answer;
  const { points, statusSince, ownershipChanges } = history;
  return (
    <>
      <div class="verdict" data-status={group.status}>
        <p class="reason">{printable(group.reason)}</p>
        <p class="faint small">
          Seen as {group.status} since {moment(statusSince, clock.now)} ({age(statusSince, clock.now)}) · {group.state}{' '}
          · {counted(group.members.length, 'member')} · {group.type} protocol
        </p>
      </div>
      {group.error !== null && group.error !== answer.error && (
        <Notice title={`Some figures are ${age(group.sampledAt, clock.now)} old.`}>{printable(group.error)}</Notice>
      )}
      {group.warnings.map((warning, index) => (
        <Notice key={index} title="Warning:">
          {printable(warning)}
        </Notice>
      ))}
      <Tiles group={group} />
      <div class="charts">
        <Chart title="Lag in records" points={points} lines={RECORDS} format={count} />
        <Chart title="Lag in seconds" points={points} lines={SECONDS} format={span} isEstimate={group.isEstimate} />
        <Chart title="Rates" points={points} lines={RATES} format={rate} />
      </div>
      <Partitions answer={answer} clock={clock} />
      {group.openTransactions.length > 0 && (
        <section class="card" aria-label="Open transactions">
          <h3>
            Open transactions <span class="faint">oldest first</span>
          </h3>
          <Rows of={group.openTransactions} keyOf={({ partitions }) => partitionRanges(partitions)} atFirst={4}>
            {(shown) => (
              <ul class="entries">
                {shown.map((each) => (
                  <Transaction key={partitionRanges(each.partitions)} of={each} now={group.sampledAt} />
                ))}
              </ul>
            )}
          </Rows>
        </section>
      )}
      <div class="pair">
        <Members members={group.members} />
        <OwnershipChanges changes={ownershipChanges} now={clock.now} />
      </div>
    </>
  );
}
