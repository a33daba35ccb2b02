/** Which tables Drover may append to. schema.ts refuses what single columns ask for. */
import { printable } from '../../base/formats/printable.js';
import { unusable } from '../errors.js';
import type { Metadata, Protocol } from './log/actions.js';

/** These ask nothing of a writer that only appends, or nothing until a setting or a column uses them. */
const FEATURES = new Set([
  'allowColumnDefaults',
  'appendOnly',
  'changeDataFeed',
  'checkConstraints',
  'columnMapping',
  'deletionVectors',
  'domainMetadata',
  'generatedColumns',
  'identityColumns',
  'inCommitTimestamp',
  'invariants',
  'timestampNtz',
  'typeWidening',
  'vacuumProtocolCheck',
  'variantType',
]);

export function unsupported(table: string, what: string, advice = 'Write to a table without it.'): Error {
  return unusable(`The Delta table ${table} has ${printable(what)}, which Drover cannot honour. ${advice}`);
}

export function checkFeatures(table: string, protocol: Protocol, { format, configuration }: Metadata): void {
  const { minReaderVersion: reader, minWriterVersion: writer } = protocol;
  if (!(reader <= 3 && writer <= 7)) throw unsupported(table, `reader version ${reader} and writer version ${writer}`);
  const features = [...(protocol.readerFeatures ?? []), ...(protocol.writerFeatures ?? [])];
  const unknown = features.find((name) => !FEATURES.has(name));
  if (unknown !== undefined) throw unsupported(table, `the feature ${unknown}`);
  if (format.provider !== 'parquet') throw unsupported(table, `files in the format ${format.provider}`);

  for (const [name, given] of Object.entries(configuration ?? {})) {
    const [setting, value] = [name.toLowerCase(), given?.toLowerCase()];
    if (setting.startsWith('delta.constraints.')) throw unsupported(table, `a CHECK constraint (${name})`);
    if (setting === 'delta.columnmapping.mode' && value !== 'none')
      throw unsupported(table, `the feature columnMapping (${name})`);
    if (setting === 'delta.enableincommittimestamps' && value === 'true')
      throw unsupported(table, `the feature inCommitTimestamp (${name})`);
    if (setting === 'delta.settransactionretentionduration') {
      const advice = 'It lets the offsets of a quiet partition expire, whose records would be written again. Unset it.';
      throw unsupported(table, `the setting ${name}`, advice);
    }
  }
}

/** The oldest protocol that will do, so that the most readers can open the table. */
export function protocolFor(hasLocalTimestamps: boolean): Protocol {
  if (!hasLocalTimestamps) return { minReaderVersion: 1, minWriterVersion: 2 };
  const features = ['timestampNtz'];
  // Writer version 2 implies these two. Spark cannot read a table that has a NOT NULL column and lacks the second.
  const writerFeatures = ['appendOnly', 'invariants', ...features];
  return { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: features, writerFeatures };
}
