/**
 * The start offset and the isolation level are configs of the group, which a leader reads when it first serves a
 * partition. So they must be set, and known to every broker, before the first member joins.
 */
import { incrementalAlterConfigs } from '../admin/configs/changes.js';
import { describeConfigs, describeConfigsAt, type ConfigEntry } from '../admin/configs/descriptions.js';
import { codeOf, ignoring, KafkaError, messageOf } from '../base/errors.js';
import type { Coordinator } from '../cluster/coordinator.js';
import { formatAddress } from '../network/address.js';
import { ListGroups } from '../protocol/apis/admin/list-groups.js';
import { ApiVersions } from '../protocol/apis/api-versions.js';
import { ShareFetch } from '../protocol/apis/share/share-fetch.js';
import { ShareGroupDescribe } from '../protocol/apis/share/share-group-describe.js';
import { ErrorCode } from '../protocol/error-codes.js';
import type { ShareSettings } from './settings.js';
import { LATER_TOPICS_WHOLE, storeStartAtEnd } from './start-offsets.js';

/** The first that can limit the records of a fetch, and renew locks. */
export const SHARE_FETCH_VERSION = 2;

const CONFIG_OF_OPTION = {
  autoOffsetReset: 'share.auto.offset.reset',
  isolationLevel: 'share.isolation.level',
} as const;
const DELIVERY_LIMIT = 'share.delivery.count.limit';
const MAY_RENEW = 'share.renew.acknowledge.enable';
const DEFAULT_DELIVERY_LIMIT = 5;

type Configs = readonly ConfigEntry[];

interface Change {
  readonly name: string;
  readonly wanted: string;
}

interface Difference extends Change {
  readonly option: string;
  readonly found: ConfigEntry | undefined;
}

export class GroupConfigs {
  /** The group gives up a record after this many deliveries. */
  deliveryLimit = DEFAULT_DELIVERY_LIMIT;
  mayRenew = true;
  /** The group exists only because a try at storing its start has begun. */
  #isCreating = false;
  readonly #coordinator: Coordinator;
  readonly #settings: ShareSettings;
  readonly #resource: { readonly type: 'group'; readonly name: string };

  constructor(coordinator: Coordinator, settings: ShareSettings) {
    this.#coordinator = coordinator;
    this.#settings = settings;
    this.#resource = { type: 'group', name: settings.groupId };
  }

  /** One try, before joining. It sets the configs of a new group, and throws if those of another differ. */
  async prepare(): Promise<void> {
    const { cluster } = this.#coordinator;
    await this.#requireVersion();
    // Asked first: whoever has made the group by now had set its configs before.
    if (!this.#isCreating && (await this.#groupExists())) return this.verify();
    const configs = await this.#read();
    const differences = this.#differences(configs);
    // A config that was set on the group itself is somebody's choice, even before the group has a member.
    this.#refuse(differences.filter(({ found }) => found?.source === 'group'));
    if (differences.length > 0) await this.#set(differences);
    await cluster.retry(`see the configs of group '${this.#settings.groupId}' apply`, {}, async (signal) => {
      await cluster.refresh([], { signal });
      for (const { nodeId } of cluster.metadata.nodes) {
        const [described] = await describeConfigsAt(cluster, nodeId, [this.#resource], { signal });
        const left = this.#differences(described?.configs ?? []);
        this.#refuse(left.filter(({ found }) => found?.source === 'group'));
        if (left.length > 0)
          throw new KafkaError('GROUP_CONFIG_MISMATCH', `Broker ${nodeId} does not show them yet.`, {
            retriable: true,
          });
      }
    });
    const reset = configs.find(({ name }) => name === CONFIG_OF_OPTION.autoOffsetReset);
    if ((this.#settings.autoOffsetReset ?? optionValueOf(reset)) === 'latest') await this.#startAtEnd(reset);
  }

  /** Kafka cannot set a config only if it is unset. So of two new members that disagree, one finds out here, before it fetches. */
  async verify(): Promise<void> {
    const configs = await this.#read();
    this.#refuse(this.#differences(configs));
    await this.#noteLimits(configs);
  }

  /** The limits may be changed while the group runs. */
  async refreshLimits(): Promise<void> {
    await this.#noteLimits(await this.#read());
  }

  async #startAtEnd(reset: ConfigEntry | undefined): Promise<void> {
    const { cluster } = this.#coordinator;
    this.#isCreating = true;
    // Only once the start is stored, or a member that joined in between would read the backlog.
    if ((await storeStartAtEnd(this.#coordinator, this.#settings)) && reset?.source !== 'group') {
      await this.#set([{ name: CONFIG_OF_OPTION.autoOffsetReset, wanted: LATER_TOPICS_WHOLE }]).catch(
        (error: unknown) => {
          if (codeOf(error) !== 'GROUP_AUTHORIZATION_FAILED') throw error;
          cluster.logger.warn(
            `The group will skip the first records of a topic that is made later. ${messageOf(error)}`,
            { error },
          );
        },
      );
    }
    this.#isCreating = false;
  }

  async #noteLimits(configs: Configs): Promise<void> {
    const limit = valueOf(configs, DELIVERY_LIMIT) ?? (await this.#brokersDeliveryLimit());
    this.deliveryLimit = Number(limit ?? DEFAULT_DELIVERY_LIMIT);
    this.mayRenew = valueOf(configs, MAY_RENEW) !== 'false';
  }

  /** In Kafka 4.2 the limit is only a config of the broker. */
  async #brokersDeliveryLimit(): Promise<string | undefined> {
    const { cluster } = this.#coordinator;
    const name = `group.${DELIVERY_LIMIT}`;
    const queries = cluster.metadata.nodes
      .slice(0, 1)
      .map(({ nodeId }) => ({ type: 'broker' as const, name: String(nodeId), configNames: [name] }));
    const described = await describeConfigs(cluster, queries, {}).catch(ignoring('CLUSTER_AUTHORIZATION_FAILED'));
    return valueOf(described?.[0]?.configs ?? [], name);
  }

  async #requireVersion(): Promise<void> {
    const software = { clientSoftwareName: '', clientSoftwareVersion: '' };
    const { apiKeys } = await this.#coordinator.cluster.sendToAny(ApiVersions, software, { maxVersion: 0 });
    if (apiKeys.some(({ apiKey, maxVersion }) => apiKey === ShareFetch.key && maxVersion >= SHARE_FETCH_VERSION))
      return;
    throw new KafkaError(
      'UNSUPPORTED_VERSION',
      'This cluster is older. Use kafka.consumer(), and run() with concurrency.',
    );
  }

  async #groupExists(): Promise<boolean> {
    const coordinator = this.#coordinator;
    const { groupId } = coordinator;
    const action = `look up share group '${groupId}'`;
    const request = { groupIds: [groupId], includeAuthorizedOperations: false };
    const [group] = (await coordinator.send(ShareGroupDescribe, request)).groups;
    if (group && group.errorCode !== ErrorCode.GROUP_ID_NOT_FOUND) {
      coordinator.check(group.errorCode, action, group.errorMessage);
      return true;
    }
    // A group of another type gets the same answer as none.
    const { errorCode, groups } = await coordinator.send(ListGroups, {});
    coordinator.check(errorCode, action);
    const type = groups.find((listed) => listed.groupId === groupId)?.groupType.toLowerCase();
    if (type === undefined || type === 'share') return type !== undefined;
    throw new KafkaError(
      'GROUP_ID_NOT_FOUND',
      `'${groupId}' is a ${type} group, not a share group. Choose another groupId.`,
    );
  }

  async #read(): Promise<Configs> {
    try {
      const [described] = await describeConfigs(this.#coordinator.cluster, [this.#resource], {});
      return described?.configs ?? [];
    } catch (cause) {
      if (codeOf(cause) !== 'GROUP_AUTHORIZATION_FAILED') throw cause;
      const message =
        `This principal may not read the configs of share group '${this.#settings.groupId}', which say where it starts and ` +
        `when it drops a record. Allow it with: ${this.#command('acls')} --add --allow-principal User:NAME ` +
        `--operation DescribeConfigs --group ${this.#quotedGroup}`;
      throw new KafkaError('GROUP_AUTHORIZATION_FAILED', message, { cause });
    }
  }

  async #set(differences: readonly Change[]): Promise<void> {
    const set = Object.fromEntries(differences.map(({ name, wanted }) => [name, wanted]));
    try {
      await incrementalAlterConfigs(this.#coordinator.cluster, [{ ...this.#resource, set }], {});
    } catch (cause) {
      if (codeOf(cause) !== 'GROUP_AUTHORIZATION_FAILED') throw cause;
      const message =
        `This principal may not set the configs of the new share group '${this.#settings.groupId}'. Give it AlterConfigs on ` +
        `the group, or have them set with: ${this.#mendingCommand(differences)}`;
      throw new KafkaError('GROUP_AUTHORIZATION_FAILED', message, { cause });
    }
  }

  #differences(configs: Configs): Difference[] {
    return (['autoOffsetReset', 'isolationLevel'] as const).flatMap((option) => {
      const name = CONFIG_OF_OPTION[option];
      const wanted = this.#settings[option];
      const found = configs.find((entry) => entry.name === name);
      return wanted === undefined ||
        [found?.value, optionValueOf(found)].some((value) => value?.toLowerCase() === wanted.toLowerCase())
        ? []
        : { option, name, wanted, found };
    });
  }

  #refuse(differences: readonly Difference[]): void {
    if (differences.length === 0) return;
    const facts = differences.map(
      ({ option, name, wanted, found }) =>
        `${name}=${found?.value ?? ''}${found?.value === LATER_TOPICS_WHOLE ? ", which stands for 'latest'" : ''}, but ${option} is '${wanted}'`,
    );
    throw new KafkaError(
      'GROUP_CONFIG_MISMATCH',
      `Share group '${this.#settings.groupId}' has ${facts.join(', and ')}. A member never changes an existing group. ` +
        `Give the group's value in the option, or change the group with: ${this.#mendingCommand(differences)}`,
    );
  }

  #mendingCommand(differences: readonly Change[]): string {
    const configs = differences.map(({ name, wanted }) => `${name}=${wanted}`).join(',');
    return `${this.#command('configs')} --alter --entity-type groups --entity-name ${this.#quotedGroup} --add-config ${configs}`;
  }

  #command(name: string): string {
    return `drover ${name} --bootstrap-server ${this.#coordinator.cluster.settings.seeds.map(formatAddress).join(',')}`;
  }

  get #quotedGroup(): string {
    const { groupId } = this.#settings;
    return /^[\w.-]+$/.test(groupId) ? groupId : `'${groupId.replaceAll("'", "'\\''")}'`;
  }
}

function optionValueOf(config: ConfigEntry | undefined): string | undefined {
  return config?.value === LATER_TOPICS_WHOLE ? 'latest' : (config?.value ?? undefined);
}

function valueOf(configs: Configs, name: string): string | undefined {
  return configs.find((entry) => entry.name === name)?.value ?? undefined;
}
