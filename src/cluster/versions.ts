import { VERSION } from '../base/version.js';
import type { Api } from '../protocol/api.js';
import { ApiVersions } from '../protocol/apis/api-versions.js';
import { throwIfError } from '../protocol/error-codes.js';
import type { Cluster } from './cluster.js';

/** Whether the brokers offer this version of an API, or a later one. Any one of them is asked. */
export function offersVersion(cluster: Cluster, api: Api, version: number, signal: AbortSignal): Promise<boolean> {
  const action = "read the brokers' versions";
  return cluster.retry(action, { signal }, async (signal) => {
    const request = { clientSoftwareName: 'drover-kafka', clientSoftwareVersion: VERSION };
    const { errorCode, apiKeys } = await cluster.sendToAny(ApiVersions, request, { signal, maxVersion: 3 });
    throwIfError(errorCode, action);
    return apiKeys.some(({ apiKey, maxVersion }) => apiKey === api.key && maxVersion >= version);
  });
}
