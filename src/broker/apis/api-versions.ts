import type { Api, Reply } from '../../protocol/api.js';
import { ApiVersions } from '../../protocol/apis/api-versions.js';
import { Produce } from '../../protocol/apis/produce.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { IMPLICIT_LEVEL, TRANSACTION_VERSION } from '../../protocol/transaction-versions.js';
import { Refusal } from '../refusal.js';
import type { Handler } from './handler.js';

const SOFTWARE_NAME = /^[a-z\d]([a-z\d.-]*[a-z\d])?$/i;

const SHARE_VERSION = 'share.version';

const features = {
  supportedFeatures: [
    { name: TRANSACTION_VERSION, minVersion: 1, maxVersion: IMPLICIT_LEVEL },
    { name: SHARE_VERSION, minVersion: 1, maxVersion: 1 },
  ],
  finalizedFeaturesEpoch: 0n,
  finalizedFeatures: [
    { name: TRANSACTION_VERSION, minVersionLevel: IMPLICIT_LEVEL, maxVersionLevel: IMPLICIT_LEVEL },
    { name: SHARE_VERSION, minVersionLevel: 1, maxVersionLevel: 1 },
  ],
};

function rangeOf({ key, versions: [min, max] }: Api): Reply<typeof ApiVersions>['apiKeys'][number] {
  // Like Kafka, claim Produce from version 0: librdkafka compresses only for a broker that does.
  return { apiKey: key, minVersion: key === Produce.key ? 0 : min, maxVersion: max };
}

/** Sent as version 0 to a client that asked in a version too new for us, so that it can ask again (KIP-511). */
export const versionTooNew: Reply<typeof ApiVersions> = {
  errorCode: ErrorCode.UNSUPPORTED_VERSION,
  apiKeys: [rangeOf(ApiVersions)],
};

export function apiVersions(others: readonly Api[]): Handler<typeof ApiVersions> {
  const apiKeys = [...others, ApiVersions].map(rangeOf).sort((a, b) => a.apiKey - b.apiKey);
  return {
    api: ApiVersions,
    answer({ clientSoftwareName, clientSoftwareVersion, clusterId, nodeId }, call) {
      const wellNamed = SOFTWARE_NAME.test(clientSoftwareName) && SOFTWARE_NAME.test(clientSoftwareVersion);
      if ((call.version >= 3 && !wellNamed) || (clusterId === null) !== (nodeId === -1))
        throw new Refusal('INVALID_REQUEST');
      if (clusterId !== null && (clusterId !== call.cluster.id || nodeId !== call.nodeId))
        throw new Refusal('REBOOTSTRAP_REQUIRED');
      return { errorCode: ErrorCode.NONE, apiKeys, ...features };
    },
    refuse: (_, { errorCode }) =>
      errorCode === ErrorCode.UNSUPPORTED_VERSION ? versionTooNew : { errorCode, apiKeys: [] },
  };
}
