import { VERSION } from '../../base/version.js';
import { isBodyRequired, KAFKA_JSON, type Route } from './route.js';
import { array, integer, object, optional, string, type Fields } from './schema.js';

export const errorSchema = object({
  error_code: integer(400, 599),
  message: string,
  validation_errors: optional(array(string)),
});

const MEANINGS: Readonly<Record<number, string>> = {
  400: 'The request does not fit this document.',
  401: 'The token is missing or wrong.',
  403: 'The request comes from a web page, through a proxy, or under an unknown host name.',
  404: 'The topic, the partition or the consumer is not there, or the partition is not assigned.',
  406: "The Accept header, or the next record, is not in the consumer's format.",
  409: "The request contradicts the consumer's state.",
  413: 'The body is over a limit.',
  422: 'The request is well formed, but cannot be carried out as it is.',
  429: 'A limit on consumers, calls or memory is reached.',
  500: 'Kafka refused, or did not answer.',
  503: 'The bridge is stopping, or the Schema Registry is away.',
};

export function openApiOf(routes: readonly Route[], hasToken: boolean): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) (paths[route.path] ??= {})[route.method.toLowerCase()] = operationOf(route);
  return {
    openapi: '3.1.0',
    info: { title: 'Drover bridge', version: VERSION },
    paths,
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    security: hasToken ? [{ token: [] }] : [],
  };
}

function operationOf(route: Route): object {
  const { id, path, summary, parameters = {}, body, result, refusals = [], isProbe } = route;
  const emptyStatus = route.emptyStatus ?? (result ? undefined : 204);
  const statuses = [400, 401, 403, 503, ...(body ? [413, 429] : []), ...refusals];
  const failure = contentOf({ [KAFKA_JSON]: errorSchema });
  return {
    operationId: id,
    summary,
    security: isProbe && [],
    parameters: Object.entries(parameters).map(([name, { json, isOptional }]) => ({
      name,
      in: path.includes(`{${name}}`) ? 'path' : 'query',
      required: !isOptional,
      schema: json,
    })),
    requestBody: body && { required: isBodyRequired(route), content: contentOf(body) },
    responses: {
      ...(result && { 200: { description: 'The result.', content: contentOf(result) } }),
      ...(emptyStatus && { [emptyStatus]: { description: 'Done, with no result.' } }),
      ...Object.fromEntries(statuses.map((status) => [status, { description: MEANINGS[status], content: failure }])),
    },
  };
}

function contentOf(schemas: Fields): object {
  return Object.fromEntries(Object.entries(schemas).map(([type, { json }]) => [type, { schema: json }]));
}
