import { now } from '../../base/clock.js';
import { codeOf, isRetriable, KafkaError, messageOf } from '../../base/errors.js';
import { INT32_MAX } from '../../base/options.js';
import type { Cluster } from '../../cluster/cluster.js';
import { InitProducerId } from '../../protocol/apis/init-producer-id.js';
import { throwIfError } from '../../protocol/error-codes.js';
import { isCodecLoaded, loadCodec } from '../../records/compression/codecs.js';
import type { PipelineContext } from '../context.js';
import type { ProducerEpoch, ProducerId } from '../producer-id.js';

/** Gets what the first batch needs before it can go: its codec, and a producer id. Works only while batches wait. */
export class Prerequisites {
  /** Why the last try failed, if it did. */
  lastError: unknown;
  readonly #context: PipelineContext;
  readonly #producerId: ProducerId | undefined;
  /** `Infinity` during a try. */
  #retryAt = 0;
  #failures = 0;

  constructor(context: PipelineContext, producerId: ProducerId | undefined) {
    this.#context = context;
    this.#producerId = producerId;
  }

  get areMet(): boolean {
    return isCodecLoaded(this.#context.settings.compressionType) && (!this.#producerId || !!this.#producerId.current);
  }

  /** Starts a try if one is due. Returns when to call again. */
  pursue(time: number): number {
    if (time >= this.#retryAt) void this.#try();
    return this.#retryAt;
  }

  async #try(): Promise<void> {
    const { cluster, settings, wake, onFatal } = this.#context;
    this.#retryAt = Infinity;
    try {
      await loadCodec(settings.compressionType);
      if (this.#producerId && !this.#producerId.current) this.#producerId.current = await askProducerId(cluster);
      this.lastError = undefined;
      this.#failures = this.#retryAt = 0;
    } catch (error) {
      this.lastError = error;
      this.#retryAt = now() + cluster.backoff(++this.#failures);
      if (!isRetriable(error)) onFatal(error);
    }
    wake();
  }
}

async function askProducerId(cluster: Cluster): Promise<ProducerEpoch> {
  const request = { transactionalId: null, transactionTimeoutMs: INT32_MAX };
  const { errorCode, producerId, producerEpoch } = await cluster.sendToAny(InitProducerId, request).catch(withRemedy);
  throwIfError(errorCode, 'get the producer id that enableIdempotence needs');
  return { producerId, producerEpoch };
}

function withRemedy(cause: unknown): never {
  if (codeOf(cause) !== 'UNSUPPORTED_VERSION') throw cause;
  const remedy = 'Set enableIdempotence: false to write there, though a retry may then repeat a record.';
  throw new KafkaError('UNSUPPORTED_VERSION', `${messageOf(cause)} ${remedy}`, { cause });
}
