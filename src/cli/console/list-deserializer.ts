/** Java's `ListDeserializer`, printed as Java prints a list. */
import { InvalidOptionError } from '../../base/errors.js';
import { deserializerNamed, refuse, type Deserializer } from './deserializers.js';
import type { ToolProperties } from './tool-properties.js';

const SERDE = /^(?:org\.apache\.kafka\.common\.serialization\.)?(?:Serdes[$.])?(\w+)Serde$/;
const WIDTHS = new Map(Object.entries({ Short: 2, Integer: 4, Float: 4, Long: 8, Double: 8, UUID: 36 }));
/** The first byte says whether entries have one width, with the nulls listed ahead, or each has its length. */
const [CONSTANT_SIZE, VARIABLE_SIZE] = [0, 1];
const NULL_LENGTH = -1;

export function isListDeserializer(className: string): boolean {
  return /^(org\.apache\.kafka\.common\.serialization\.)?ListDeserializer$/.test(className.trim());
}

/** `prefix` is that of its properties, such as `value.deserializer`. */
export function listDeserializer(prefix: string, properties: ToolProperties): Deserializer {
  const serde = `${prefix}.default.list.${prefix.startsWith('key') ? 'key' : 'value'}.serde`;
  // Java needs the list's class, which does not show in what is printed.
  properties.text(`${serde}.type`);
  const [, kind] = SERDE.exec(properties.text(`${serde}.inner`)?.trim() ?? '') ?? [];
  if (kind === undefined || kind === 'List')
    throw new InvalidOptionError(`ListDeserializer needs its entries' serde, as in ${serde}.inner=LongSerde.`);
  const entryText = deserializerNamed(`${kind}Deserializer`) ?? String;
  return (bytes) => {
    const entries = entriesOf(bytes, WIDTHS.get(kind));
    return `[${entries.map((entry) => (entry ? entryText(entry) : 'null')).join(', ')}]`;
  };
}

function entriesOf(bytes: Buffer, width: number | undefined): (Buffer | null)[] {
  let at = 0;
  const take = (length: number): Buffer =>
    length >= 0 && at + length <= bytes.length ? bytes.subarray(at, (at += length)) : refuse('It is not a whole list.');
  const int = (): number => take(4).readInt32BE();
  // A count is checked against the bytes, so that a wrong one takes no memory.
  const times = <T>(read: (index: number) => T): T[] => {
    const length = int();
    if (length < 0 || length > bytes.length) refuse('It is not a whole list.');
    return Array.from({ length }, (_, index) => read(index));
  };
  const strategy = take(1).readUInt8();
  if (strategy === VARIABLE_SIZE)
    return times(() => {
      const length = int();
      return length === NULL_LENGTH ? null : take(length);
    });
  if (strategy !== CONSTANT_SIZE || width === undefined) refuse("It is not a list of that serde's entries.");
  const nulls = new Set(times(int));
  return times((index) => (nulls.has(index) ? null : take(width)));
}
