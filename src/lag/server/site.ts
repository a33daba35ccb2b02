import { readFile } from 'node:fs/promises';
import type { IncomingHttpHeaders } from 'node:http';
import { builtFile } from '../../base/bundle/location.js';
import { messageOf } from '../../base/errors.js';
import { formatAddress } from '../../network/address.js';
import { lagRegistry } from '../metrics/registry.js';
import { monitorSettingsOf, type LagEvents, type LagMonitor } from '../monitor.js';
import type { GroupLag } from '../report.js';
import { API_VERSION, type Freshness, type GroupAnswer, type GroupsAnswer, type GroupSummary } from './api.js';
import { json, refusal, type Answer, type Reply } from '../../base/http/listener.js';
import type { LagServerOptions } from './options.js';
import { recordsOf } from './records.js';

const RECENT_SAMPLES = 30;
/** Every file that is served. No part of a request ever becomes a file's path. */
const ASSETS = new Map<string, readonly [type: string, name: string]>([
  ['/', ['text/html', 'index.html']],
  ['/page.js', ['text/javascript', 'page.js']],
  ['/page.css', ['text/css', 'page.css']],
  ['/icon.svg', ['image/svg+xml', 'icon.svg']],
  ['/uplot.css', ['text/css', 'uplot.css']],
]);

/** What is at which path. All but a record comes from the monitor's last report, and costs Kafka nothing. */
export async function siteOf(
  monitor: LagMonitor,
  options: LagServerOptions,
): Promise<{ answer: Answer; close(): void }> {
  const registry = await lagRegistry(monitor);
  const record = recordsOf(monitor, options);
  /** Until the cluster has answered once, there is no report to carry an error. */
  let lastFailure: string | null = null;

  async function answer({ pathname, searchParams }: URL, headers: IncomingHttpHeaders): Promise<Reply> {
    switch (pathname) {
      case '/metrics':
        return { status: 200, type: registry.contentType, body: await registry.metrics() };
      // Always 200: a restart would not bring Kafka back, and would lose the history.
      case '/healthz':
        return json(freshnessNow());
      case '/api/groups':
        return allGroups();
      // The id is in the query, because clients and proxies rewrite a path that holds `..` or nothing.
      case '/api/group':
        return oneGroup(searchParams.get('id'));
      case '/api/record':
        return record(searchParams, headers);
      default:
        return assetAt(pathname);
    }
  }

  const onFailure = ({ error }: LagEvents['failure']): void => {
    lastFailure = messageOf(error);
  };

  function freshnessNow(): Freshness {
    const { report } = monitor;
    const { intervalMs, timeoutMs } = monitorSettingsOf(monitor);
    const [version, now] = [API_VERSION, Date.now()] as const;
    if (!report)
      return { version, state: 'starting', now, sampledAt: null, ageMs: null, intervalMs, error: lastFailure };
    const { sampledAt, error, durationMs } = report;
    const ageMs = Math.max(0, now - sampledAt);
    const isOverdue = ageMs > 2 * Math.max(intervalMs, durationMs) + timeoutMs;
    return { version, state: error !== null || isOverdue ? 'stale' : 'live', now, sampledAt, ageMs, intervalMs, error };
  }

  function allGroups(): Reply {
    const { groups = [], missingGroups = [], clusterChange = null } = monitor.report ?? {};
    const summaries = groups.map((group) => summary(group));
    return json({ ...freshnessNow(), groups: summaries, missingGroups, clusterChange } satisfies GroupsAnswer);
  }

  function summary({ members, topics, openTransactions: _, ...figures }: GroupLag): GroupSummary {
    const points = monitor.history(figures.groupId)?.points ?? [];
    return {
      ...figures,
      memberCount: members.length,
      topics: topics.map(({ topic }) => topic),
      recentLag: points.slice(-RECENT_SAMPLES).map(({ lag }) => lag),
    };
  }

  function oneGroup(groupId: string | null): Reply {
    if (groupId === null) return refusal(400, 'Name the group: /api/group?id=GROUP.');
    const { report } = monitor;
    const freshness = freshnessNow();
    if (!report) return json({ ...freshness, message: 'The cluster has not answered yet.' }, 503);
    const group = report.groups.find((each) => each.groupId === groupId);
    const history = monitor.history(groupId);
    if (!group || !history) return json({ ...freshness, message: `The last sample has no group '${groupId}'.` }, 404);
    const { showRecords: showsRecords = false } = options;
    const { connectionFlags = ['--bootstrap-server', report.brokers.map(formatAddress).join()] } = options;
    return json({ ...freshness, group, history, showsRecords, connectionFlags } satisfies GroupAnswer);
  }

  monitor.on('failure', onFailure);
  return { answer, close: () => void monitor.off('failure', onFailure) };
}

async function assetAt(path: string): Promise<Reply> {
  const asset = ASSETS.get(path);
  if (!asset) return refusal(404, 'Nothing is here. Try /, /metrics, /healthz, /api/groups or /api/group?id=GROUP.');
  const [type, name] = asset;
  const file = builtFile(`page/${name}`);
  if (!file) throw new Error('The page is not part of a bundle. Mark drover-kafka as external.');
  return { status: 200, type: `${type}; charset=utf-8`, body: await readFile(file, 'utf8') };
}
