import { abortable } from '../base/wait.js';
import type { Address } from '../network/address.js';
import { ConnectionError } from '../network/errors.js';
import type { Api, RequestOf, ResponseOf } from '../protocol/api.js';
import { FindCoordinator, KeyType } from '../protocol/apis/find-coordinator.js';
import { ErrorCode, throwIfError } from '../protocol/error-codes.js';
import type { Cluster, RouteOptions } from './cluster.js';

/** The broker that looks after one group or transactional id, found on first use and again whenever it moves or fails. */
export class Coordinator {
  readonly cluster: Cluster;
  /** Or the transactional id. */
  readonly groupId: string;
  readonly #kind: keyof typeof KeyType;
  #address: Address | undefined;
  #finding: Promise<Address> | undefined;

  constructor(cluster: Cluster, groupId: string, kind: keyof typeof KeyType = 'group') {
    this.#kind = kind;
    this.cluster = cluster;
    this.groupId = groupId;
  }

  /** One try. Pass each error code of the response to `noteError`. */
  async send<A extends Api>(api: A, request: RequestOf<A>, options: RouteOptions = {}): Promise<ResponseOf<A>> {
    const address = this.#address ?? (await abortable(this.#find(), options.signal));
    try {
      return await this.cluster.send(address, api, request, { lane: 'coordinator', ...options });
    } catch (error) {
      if (error instanceof ConnectionError && this.#address === address) this.#address = undefined;
      throw error;
    }
  }

  noteError(errorCode: number): void {
    if (errorCode === ErrorCode.NOT_COORDINATOR || errorCode === ErrorCode.COORDINATOR_NOT_AVAILABLE)
      this.#address = undefined;
  }

  /** `noteError`, and throws unless the code is `NONE`. */
  check(errorCode: number, action: string, detail?: string | null): void {
    this.noteError(errorCode);
    throwIfError(errorCode, action, detail);
  }

  #find(): Promise<Address> {
    return (this.#finding ??= this.#ask().finally(() => (this.#finding = undefined)));
  }

  async #ask(): Promise<Address> {
    const request = { key: this.groupId, coordinatorKeys: [this.groupId], keyType: KeyType[this.#kind] };
    const response = await this.cluster.sendToAny(FindCoordinator, request);
    const { errorCode, errorMessage, host, port } = response.coordinators[0] ?? response;
    throwIfError(errorCode, `find the coordinator of ${this.#kind} '${this.groupId}'`, errorMessage);
    return (this.#address = { host, port });
  }
}
