import { KafkaError } from '../base/errors.js';
import type { Api, ResponseOf } from '../protocol/api.js';
import type { ApiVersions } from '../protocol/apis/api-versions.js';

export interface VersionLimits {
  /** For a request that means nothing without a newer field. */
  readonly minVersion?: number;
  /** For a request that lacks what newer versions need, such as topic ids. */
  readonly maxVersion?: number;
}

/** Gives the newest version of an API that both sides speak. */
export type ChooseVersion = (api: Api, limits: VersionLimits) => number;

export function versionsOf(broker: string, apiKeys: ResponseOf<typeof ApiVersions>['apiKeys']): ChooseVersion {
  const ranges = new Map(apiKeys.map((range) => [range.apiKey, range]));
  return (api, { minVersion = 0, maxVersion = Infinity }) => {
    const [oldest, newest] = [Math.max(api.versions[0], minVersion), Math.min(api.versions[1], maxVersion)];
    const theirs = ranges.get(api.key);
    if (theirs && theirs.minVersion <= newest && theirs.maxVersion >= oldest)
      return Math.min(newest, theirs.maxVersion);
    const offered = theirs ? `versions ${theirs.minVersion} to ${theirs.maxVersion}` : 'none';
    throw new KafkaError(
      'UNSUPPORTED_VERSION',
      `This call needs ${api.name} version ${oldest} to ${newest}, and the broker at ${broker} offers ${offered}.`,
    );
  };
}
