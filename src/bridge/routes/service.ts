import { VERSION } from '../../base/version.js';
import { openApiOf } from '../http/openapi.js';
import { Refusal } from '../http/refusal.js';
import { route, type Route } from '../http/route.js';
import { anything, mapOf, object, string } from '../http/schema.js';

/** Adds the routes about the bridge itself. */
export function withServiceRoutes(
  others: readonly Route[],
  hasToken: boolean,
  isReady: () => Promise<boolean>,
): Route[] {
  const document = {
    method: 'GET',
    summary: 'Gives this document.',
    result: { 'application/json': mapOf(anything) },
    handle: () => openApiOf(routes, hasToken),
  } as const;
  const routes: Route[] = [
    ...others,
    route({
      id: 'info',
      method: 'GET',
      path: '/',
      summary: "Gives Drover's version.",
      result: { 'application/json': object({ bridge_version: string }) },
      handle: () => ({ bridge_version: VERSION }),
    }),
    { ...document, id: 'openapi', path: '/openapi' },
    { ...document, id: 'openapiv3', path: '/openapi/v3' },
    {
      id: 'healthy',
      method: 'GET',
      path: '/healthy',
      summary: 'Says that the bridge runs.',
      isProbe: true,
      handle: () => undefined,
    },
    {
      id: 'ready',
      method: 'GET',
      path: '/ready',
      summary: 'Says that Kafka answers.',
      isProbe: true,
      refusals: [500],
      async handle() {
        if (!(await isReady())) throw new Refusal(500, 'Kafka does not answer.');
      },
    },
  ];
  return routes;
}
