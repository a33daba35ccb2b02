import { Fragment, h, type VNode } from 'preact';
import { printable } from '../../../base/formats/printable.js';
import type { Feed } from '../feed.js';
import { age, moment } from '../format.js';
import { linkTo, type Route } from '../route.js';
import { currentTheme } from '../theme.js';
import { GroupList } from './group-list.js';
import { GroupView } from './group.js';
import { Blank, Name, Notice } from './marks.js';

/** For this long the page says that the monitor has started afresh. */
const NEW_CLUSTER_MS = 3_600_000;

interface Props {
  readonly feed: Feed;
  readonly route: Route;
  readonly onFilter: (change: Partial<Route>) => void;
  readonly onTheme: () => void;
}

export function Page({ feed, route, onFilter, onTheme }: Props): VNode {
  const { overview, failure, now } = feed;
  // A sample that lacks some groups has an error too, though its figures are new; those that are not say so.
  const isCutOff = failure !== undefined || (overview?.state === 'stale' && overview.error === null);
  const clock = { now, isCutOff };
  return (
    <>
      <header class="bar line wrap">
        <h1>
          <a class="line" href={linkTo({ group: null, search: null, status: null, sort: null })}>
            <img src="icon.svg" alt="" width="22" height="22" />
            Drover <span class="faint">lag</span>
          </a>
        </h1>
        <Pulse feed={feed} />
        <button class="small" onClick={onTheme}>
          Theme: {currentTheme()}
        </button>
      </header>
      <Trouble feed={feed} />
      <NewCluster feed={feed} />
      <main class={route.group === null ? 'overview' : 'split'}>
        {overview && overview.state !== 'starting' ? (
          <>
            <GroupList overview={overview} route={route} clock={clock} onFilter={onFilter} />
            {route.group !== null && (
              <GroupView
                key={route.group}
                groupId={route.group}
                detail={feed.detail}
                summary={
                  failure === undefined ? undefined : overview.groups.find(({ groupId }) => groupId === route.group)
                }
                route={route}
                clock={clock}
              />
            )}
          </>
        ) : (
          <Blank title={overview ? 'Waiting for the first sample' : 'Loading'}>
            The groups will appear here by themselves.
          </Blank>
        )}
      </main>
    </>
  );
}

/** Tells from another tab whether to look. */
export function titleOf({ overview, failure }: Feed, { group }: Route): string {
  const troubled = overview?.groups.filter(({ status }) => status !== 'OK' && status !== 'UNKNOWN').length ?? 0;
  const mark = failure !== undefined || overview?.state === 'stale' ? 'stale' : troubled;
  return `${mark === 0 ? '' : `(${mark}) `}${group ? `${printable(group)} · ` : ''}Consumer lag`;
}

function Pulse({ feed: { overview, failure, now } }: Pick<Props, 'feed'>): VNode {
  const state = failure === undefined ? (overview?.state ?? 'starting') : 'offline';
  const sampledAt = overview?.sampledAt ?? null;
  return (
    <p class="pulse line small" data-state={state}>
      <b>{state}</b>
      {sampledAt !== null && <span class="faint">sampled {age(sampledAt, now)} ago</span>}
    </p>
  );
}

function NewCluster({ feed: { overview, now } }: Pick<Props, 'feed'>): VNode | null {
  const change = overview?.clusterChange;
  if (!change || now - change.time > NEW_CLUSTER_MS) return null;
  return (
    <Notice title="The cluster has changed." isWide>
      Its id was <Name of={change.from} />, and is now <Name of={change.to} />. The monitor started afresh at{' '}
      {moment(change.time, now)}.
    </Notice>
  );
}

function Trouble({ feed: { overview, failure, now } }: Pick<Props, 'feed'>): VNode | null {
  const { sampledAt = null, error = null, state } = overview ?? {};
  const figures =
    sampledAt === null ? '' : `The last sample is from ${moment(sampledAt, now)}, ${age(sampledAt, now)} ago.`;
  if (failure !== undefined)
    return (
      <Notice title="The lag server is not answering." isWide>
        {failure} {figures} This page keeps trying.
      </Notice>
    );
  if (error === null && state !== 'stale') return null;
  return (
    <Notice title={error === null ? 'Sampling is overdue.' : 'Kafka could not be read in full.'} isWide>
      {figures} <bdi>{printable(error ?? '')}</bdi>
    </Notice>
  );
}
