import type { Api } from '../../src/protocol/api.js';
import { includesVersion, ZERO_UUID, type FieldType, type Shape } from '../../src/protocol/schema.js';
import type { Random } from './random.js';

/** A value that means something for the field of this name, or undefined for any of its type. */
export type Hint = (name: string, kind: FieldType['kind']) => unknown;

export function anyVersion(random: Random, { versions: [min, max] }: Api): number {
  return min + random.below(max - min + 1);
}

/** A message that is well formed, with numbers that are small or extreme. */
export function messageOf(random: Random, shape: Shape, version: number, hint?: Hint): Record<string, unknown> {
  const integer = (bits: number): number =>
    random.oneIn(5) ? random.pick([-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, -2, 100]) : random.pick([-1, 0, 0, 1, 2]);

  function valueOf(name: string, type: FieldType): unknown {
    const hinted = hint?.(name, type.kind);
    if (hinted !== undefined) return hinted;
    switch (type.kind) {
      case 'array':
        return random.list(random.oneIn(5) ? 0 : 1, 2, () => valueOf(name, type.element));
      case 'struct':
        return messageOf(random, type.shape, version, hint);
      case 'bool':
        return random.oneIn(2);
      case 'int8':
      case 'int16':
      case 'int32':
        return integer(Number(type.kind.slice('int'.length)));
      case 'int64':
        return random.oneIn(8) ? random.pick([-(2n ** 63n), 2n ** 63n - 1n]) : BigInt(integer(32));
      case 'uuid':
        return random.oneIn(2) ? ZERO_UUID : random.bytes(16).toString('base64url');
      case 'string':
        return random.oneIn(50) ? 'x'.repeat(32_767) : random.pick(['', 'a', '__proto__', '(', 'é\0', 'x'.repeat(130)]);
      case 'bytes':
        return random.bytes(0, 20);
    }
  }

  const fields = Object.entries(shape).map(([name, { spec }]): [string, unknown] => {
    const isNull = includesVersion(spec.nullableVersions, version) && random.oneIn(4);
    return [name, isNull ? null : valueOf(name, spec.type)];
  });
  return Object.fromEntries(fields);
}
