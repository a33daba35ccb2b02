import { defineApi } from '../../api.js';
import { array, bool, int16, int32, int8, string, structs } from '../../schema.js';

export const ResourceType = { topic: 2, broker: 4, brokerLogger: 8, clientMetrics: 16, group: 32 };

export const DescribeConfigs = defineApi({
  name: 'DescribeConfigs',
  key: 32,
  versions: [1, 4],
  flexibleFrom: 4,
  clientThrottlesFrom: 2,
  request: {
    resources: structs({ resourceType: int8, resourceName: string, configurationKeys: array(string).nullable() }),
    includeSynonyms: bool,
    includeDocumentation: bool.since(3),
  },
  response: {
    throttleTimeMs: int32.default(0),
    results: structs({
      errorCode: int16,
      errorMessage: string.nullable(),
      resourceType: int8,
      resourceName: string,
      configs: structs({
        name: string,
        value: string.nullable(),
        readOnly: bool,
        configSource: int8.default(-1),
        isSensitive: bool,
        synonyms: structs({ name: string, value: string.nullable(), source: int8 }),
        configType: int8.since(3),
        documentation: string.nullable().since(3),
      }),
    }),
  },
});
