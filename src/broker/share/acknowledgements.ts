import type { ReceivedRequest } from '../../protocol/api.js';
import { AcknowledgeCode, type ShareAcknowledge } from '../../protocol/apis/share/share-acknowledge.js';
import { Refusal } from '../refusal.js';

export type AcknowledgedTopic = ReceivedRequest<typeof ShareAcknowledge>['topics'][number];
export type AcknowledgementBatch = AcknowledgedTopic['partitions'][number]['acknowledgementBatches'][number];

/** Refuses one partition's acknowledgements if they are malformed, whatever the state of its records. */
export function checkAcknowledgements(batches: readonly AcknowledgementBatch[], isRenewAck: boolean): void {
  const highestCode = isRenewAck ? AcknowledgeCode.RENEW : AcknowledgeCode.REJECT;
  let previous = -1n;
  for (const { firstOffset, lastOffset, acknowledgeTypes: codes } of batches) {
    if (firstOffset > lastOffset || firstOffset <= previous)
      throw new Refusal('INVALID_REQUEST', 'Acknowledged ranges must ascend, and must not overlap');
    if (codes.length !== 1 && BigInt(codes.length) !== lastOffset - firstOffset + 1n)
      throw new Refusal('INVALID_REQUEST', 'A range has one type of acknowledgement, or one for each offset');
    if (codes.some((code) => code < AcknowledgeCode.GAP || code > highestCode))
      throw new Refusal('INVALID_REQUEST', 'A type of acknowledgement is unknown, or renews without isRenewAck');
    previous = lastOffset;
  }
}
