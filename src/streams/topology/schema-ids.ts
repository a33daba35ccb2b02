/** Keeps a schema's id true while a record moves between topics. */
import { idHeaderName } from '../../base/formats/schema-id.js';
import { RecordHeaders } from '../../records/headers.js';
import { schemaTraitsOf } from '../../records/serde.js';
import type { Topology } from './topology.js';

/** Whether records of this program may have a header with a schema's id that matters. */
export function usesSchemas({ sources, sinks, chosenSinks }: Topology): boolean {
  return [...sources.values(), ...sinks.values(), ...chosenSinks].some(
    ({ key, value }) => schemaTraitsOf(key) ?? schemaTraitsOf(value),
  );
}

/** Such a header describes the bytes that were read. Beside other bytes, every reader would be misled by it. */
export function withoutIdHeader(headers: RecordHeaders | undefined, isKey: boolean): RecordHeaders | undefined {
  const name = idHeaderName(isKey);
  return headers?.has(name) ? RecordHeaders.from([...headers].filter((header) => header[0] !== name)) : headers;
}
