import { h, type VNode } from 'preact';
import { printable } from '../../../base/formats/printable.js';
import { STATUSES } from '../../analysis/order.js';
import type { GroupsAnswer, GroupSummary } from '../../server/api.js';
import { count } from '../format.js';
import { bySeverity } from '../order.js';
import { linkTo, type Route } from '../route.js';
import { GroupRow } from './group-row.js';
import { Badge, Blank, Name, Notice, type Clock } from './marks.js';
import { Rows } from './rows.js';
import { SortButton, sortedBy, type Column } from './sorting.js';

const byName = new Intl.Collator('en', { numeric: true });

const COLUMNS: readonly Column<GroupSummary>[] = [
  { title: 'Status', of: ({ status }) => STATUSES.indexOf(status) },
  { title: 'Group', of: ({ groupId }) => groupId },
  { title: 'Trend', of: ({ recentLag }) => growthOf(recentLag), isFigure: true },
  { title: 'Records', of: ({ lag }) => lag, isFigure: true },
  { title: 'Behind by', of: ({ lagSeconds }) => lagSeconds, isFigure: true },
  { title: 'In', of: ({ inRate }) => inRate, isFigure: true },
  { title: 'Out', of: ({ outRate }) => outRate, isFigure: true },
];

interface Props {
  readonly overview: GroupsAnswer;
  readonly route: Route;
  readonly clock: Clock;
  readonly onFilter: (change: Partial<Route>) => void;
}

export function GroupList({ overview: { groups, missingGroups }, route, clock, onFilter }: Props): VNode {
  const found = groups.filter(matching(route.search ?? ''));
  const listed = found
    .filter(({ status }) => route.status === null || status === route.status)
    .sort((a, b) => bySeverity(a, b) || byName.compare(a.groupId, b.groupId));
  return (
    <nav class="list" aria-label="Groups">
      <div class="filters line wrap">
        <input
          id="search"
          type="search"
          aria-label="Search groups and topics"
          aria-keyshortcuts="/"
          placeholder="Search groups and topics  ( / )"
          autocomplete="off"
          value={route.search ?? ''}
          onInput={({ currentTarget }) => onFilter({ search: currentTarget.value || null })}
        />
        <StatusFilter groups={found} chosen={route.status} onChoose={(status) => onFilter({ status })} />
      </div>
      {missingGroups.length > 0 && (
        <Notice title="Asked for, but not in the cluster:">
          <Name of={missingGroups.join(', ')} />
        </Notice>
      )}
      {listed.length > 0 ? (
        <Rows
          of={sortedBy(listed, COLUMNS, route.sort)}
          order={route.sort}
          keyOf={({ groupId }) => groupId}
          atFirst={100}
        >
          {(shown) => (
            <ul class="groups card">
              <li class="row heads faint">
                {COLUMNS.map((column) => (
                  <span key={column.title}>
                    <SortButton column={column} choice={route.sort} onChoose={(sort) => onFilter({ sort })} />
                  </span>
                ))}
              </li>
              {shown.map((group) => (
                <GroupRow key={group.groupId} group={group} route={route} clock={clock} />
              ))}
            </ul>
          )}
        </Rows>
      ) : groups.length > 0 ? (
        <Blank title="No group matches">
          <a href={linkTo({ ...route, search: null, status: null })}>Clear the search and the filter</a>
        </Blank>
      ) : (
        <Blank title="No consumer groups">A group appears here once it has a member or a commit.</Blank>
      )}
    </nav>
  );
}

function growthOf(lags: GroupSummary['recentLag']): number | null {
  const known = lags.filter((lag) => lag !== null);
  return known.length < 2 ? null : (known.at(-1) ?? 0) - (known[0] ?? 0);
}

/** Every word must be in the group's id, or in one of its topics, as it is or as it is shown. */
function matching(search: string): (group: GroupSummary) => boolean {
  const words = search.toLowerCase().split(/\s+/);
  return ({ groupId, topics }) => {
    const text = [groupId, printable(groupId), ...topics].join(' ').toLowerCase();
    return words.every((word) => text.includes(word));
  };
}

interface FilterProps {
  readonly groups: readonly GroupSummary[];
  readonly chosen: string | null;
  readonly onChoose: (status: string | null) => void;
}

function StatusFilter({ groups, chosen, onChoose }: FilterProps): VNode {
  const tallies = STATUSES.map((status) => ({ status, size: groups.filter((each) => each.status === status).length }));
  return (
    <div class="chips wrap" role="group" aria-label="Filter by status">
      <button class="line small" aria-pressed={chosen === null} onClick={() => onChoose(null)}>
        All <b>{count(groups.length)}</b>
      </button>
      {tallies
        .filter(({ status, size }) => size > 0 || status === chosen)
        .map(({ status, size }) => (
          <button
            class="line small"
            key={status}
            aria-pressed={status === chosen}
            onClick={() => onChoose(status === chosen ? null : status)}
          >
            <Badge status={status} /> <b>{count(size)}</b>
          </button>
        ))}
    </div>
  );
}
