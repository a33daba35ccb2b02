import { Component, h, type VNode } from 'preact';
import { printable } from '../../../base/formats/printable.js';
import { counted } from '../../analysis/wording.js';
import type { GroupSummary } from '../../server/api.js';
import { rate } from '../format.js';
import { linkTo, type Route } from '../route.js';
import { Badge, Figure, isStale, Name, Records, Seconds, Stale, Tag, type Clock } from './marks.js';
import { Sparkline } from './sparkline.js';

interface Props {
  readonly group: GroupSummary;
  readonly route: Route;
  readonly clock: Clock;
}

export class GroupRow extends Component<Props> {
  /** There may be thousands, and between samples only a stale one changes. */
  override shouldComponentUpdate(next: Props): boolean {
    const { group, route, clock } = this.props;
    const isSame = next.route === route && next.group.sampledAt === group.sampledAt;
    return !isSame || isStale(group, clock) || isStale(next.group, next.clock);
  }

  render({ group, route, clock }: Props): VNode {
    const { groupId, status, warnings, unknownPartitions } = group;
    return (
      <li>
        <a
          class={isStale(group, clock) ? 'row stale' : 'row'}
          href={linkTo({ ...route, group: groupId })}
          aria-current={groupId === route.group ? 'page' : undefined}
          data-group={groupId}
          data-status={status}
        >
          <Badge status={status} />
          <span class="who">
            <b>
              <Name of={groupId} />
            </b>
            {group.type === 'share' && <Tag title="A share group, whose lag is the broker's count.">share</Tag>}
            <Stale of={group} clock={clock} />
            {warnings.length > 0 && (
              <Tag title={warnings.map(printable).join('\n')}>{counted(warnings.length, 'warning')}</Tag>
            )}
            {unknownPartitions > 0 && group.lag !== null && (
              <Tag title="Their lag is unknown, and is not in the sum.">
                {counted(unknownPartitions, 'partition')} unknown
              </Tag>
            )}
            <span class="why faint small">{printable(group.reason)}</span>
          </span>
          <Sparkline of={group.recentLag} />
          <Cell name="records" unit="unread" value={<Records of={group} />} />
          <Cell name="seconds" unit="behind" value={<Seconds of={group} />} />
          <Cell name="rate" unit="in" value={<Figure of={group.inRate} as={rate} />} />
          <Cell name="rate" unit="out" value={<Figure of={group.outRate} as={rate} />} />
        </a>
      </li>
    );
  }
}

/** The unit stands in for the column's head where that is not shown, and for screen readers. */
function Cell({ name, unit, value }: { readonly name: string; readonly unit: string; readonly value: VNode }): VNode {
  return (
    <span class={`cell ${name}`}>
      {value} <span class="unit faint">{unit}</span>
    </span>
  );
}
