import type { ApiName } from '../faults.js';
import { apiVersions } from './api-versions.js';
import type { Handler } from './handler.js';
import * as served from './served.js';

const others = Object.values<Handler>(served satisfies Record<Uncapitalize<Exclude<ApiName, 'ApiVersions'>>, Handler>);
const all = [...others, apiVersions(others.map(({ api }) => api))];

export const handlers = Object.fromEntries(all.map((each) => [each.api.name, each])) as Record<ApiName, Handler>;
export const apiNames = Object.keys(handlers) as readonly ApiName[];
