import { defineApi } from '../../api.js';
import { array, int16, int32, int64, optionalString, string, structs } from '../../schema.js';

export const ListTransactions = defineApi({
  name: 'ListTransactions',
  key: 66,
  versions: [0, 2],
  flexibleFrom: 0,
  request: {
    stateFilters: array(string),
    producerIdFilters: array(int64),
    durationFilter: int64.default(-1n).since(1),
    transactionalIdPattern: optionalString.since(2),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    unknownStateFilters: array(string),
    transactionStates: structs({ transactionalId: string, producerId: int64, transactionState: string }),
  },
});
