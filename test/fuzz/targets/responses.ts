import { FrameAssembler } from '../../../src/protocol/frame-assembler.js';
import { decodeResponse, encodeResponse, SIZE_BYTES } from '../../../src/protocol/frames.js';
import { declaredApis } from '../../support/apis.js';
import { anyVersion, messageOf } from '../messages.js';
import { mutated } from '../mutate.js';
import type { Target } from '../target.js';

export const target: Target = (random, show) => {
  const api = random.pick(declaredApis);
  const version = anyVersion(random, api);
  const valid = encodeResponse(api, { version, correlationId: 1 }, messageOf(random, api.response, version));
  const payload = show(`${api.name} v${version}`, mutated(random, valid.subarray(SIZE_BYTES)));
  const frame = Buffer.concat([Buffer.alloc(SIZE_BYTES), payload]);
  frame.writeInt32BE(payload.length);

  const responses: unknown[] = [];
  const frames = new FrameAssembler(
    () => undefined,
    (received) => responses.push(decodeResponse(api, version, received)),
  );
  const cut = random.below(frame.length);
  for (const chunk of [frame.subarray(0, cut), frame.subarray(cut)]) frames.push(chunk);
  if (responses.length !== 1) throw new Error(`One frame gave ${responses.length} responses.`);
  return true;
};
