import { h, type VNode } from 'preact';
import { printable } from '../../../base/formats/printable.js';
import { comparePartitions, partitionName } from '../../../base/partitions.js';
import { counted } from '../../analysis/wording.js';
import type { PartitionLag, TopicLag } from '../../report.js';
import type { Sent } from '../../server/api.js';
import { count, rate } from '../format.js';
import { bySeverity } from '../order.js';
import { Badge, Blank, Figure, MemberName, Name, Records, Seconds, Stale, Tag, type Clock } from './marks.js';
import { Rows } from './rows.js';

const FIGURES = ['Lag', 'Behind by', 'In', 'Out', 'Committed', 'End'];

type Row = Sent<PartitionLag>;

export function Partitions({ topics, clock }: { readonly topics: Sent<readonly TopicLag[]>; readonly clock: Clock }) {
  const rows = topics
    .flatMap(({ partitions }) => partitions)
    .sort((a, b) => bySeverity(a, b) || comparePartitions(a, b));
  const top = rows.reduce((most, { lag }) => Math.max(most, lag ?? 0), 100);
  return (
    <section class="card">
      <h3>
        Partitions{' '}
        <span class="faint">{`${count(rows.length)} in ${counted(topics.length, 'topic')}, worst first`}</span>
      </h3>
      {rows.length === 0 ? (
        <Blank title="No partitions">The group has no commit, and no member has been given a partition.</Blank>
      ) : (
        <Rows of={rows} keyOf={partitionName} atFirst={24}>
          {(shown) => (
            <div class="scroller" role="region" aria-label="Partitions" tabIndex={0}>
              <table>
                <thead>
                  <tr>
                    <th>Partition</th>
                    <th>Status</th>
                    {FIGURES.map((head) => (
                      <th key={head} class="number">
                        {head}
                      </th>
                    ))}
                    <th>Owner</th>
                  </tr>
                </thead>
                <tbody>
                  {shown.map((row) => (
                    <PartitionRow key={partitionName(row)} row={row} top={top} clock={clock} />
                  ))}
                </tbody>
              </table>
            </div>
          )}
        </Rows>
      )}
    </section>
  );
}

function PartitionRow({ row, top, clock }: { readonly row: Row; readonly top: number; readonly clock: Clock }): VNode {
  const { lost, finishedAhead, waitingForRetry, inOpenTransaction } = row;
  return (
    <tr data-status={row.status}>
      <th scope="row">
        <Name of={partitionName(row)} />
      </th>
      <td class="status" title={[row.reason, ...row.warnings].map(printable).join('\n')}>
        <Badge status={row.status} />
        <Stale of={row} clock={clock} />
        {lost > 0 && <Tag title="Deleted before the group read them.">{count(lost)} lost</Tag>}
        {finishedAhead > 0 && <Tag title="Not part of the lag.">{count(finishedAhead)} finished ahead</Tag>}
        {waitingForRetry > 0 && (
          <Tag title="Their retry is not yet due.">{count(waitingForRetry)} waiting for a retry</Tag>
        )}
        {inOpenTransaction > 0 && (
          <Tag title="Offsets from its start.">{count(inOpenTransaction)} in open transaction</Tag>
        )}
      </td>
      <td class="number">
        <Records of={row} />
        <span class="meter" style={{ '--share': (row.lag ?? 0) / top }} />
      </td>
      <td class="number">
        <Seconds of={row} />
      </td>
      <td class="number">
        <Figure of={row.inRate} as={rate} />
      </td>
      <td class="number">
        <Figure of={row.outRate} as={rate} />
      </td>
      <td class="number faint">{row.committedOffset ?? <i>none</i>}</td>
      <td class="number faint">{row.endOffset ?? <i>unknown</i>}</td>
      <td>
        <MemberName of={row.owner} />
      </td>
    </tr>
  );
}
