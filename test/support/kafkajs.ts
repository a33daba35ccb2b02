import real from 'kafkajs';
import { expect, test } from 'vitest';
import * as dropIn from '../../packages/kafkajs/lib/index.js';

export type KafkaJS = typeof real;

/** Typed as npm's package, so that a scenario can only use what both have. */
export const ours = dropIn as unknown as KafkaJS;
export { real };

process.env.KAFKAJS_NO_PARTITIONER_WARNING = '1';

/**
 * Runs a scenario on npm's KafkaJS and on ours at the same time. Both must pass its assertions, and return equal
 * results. So a scenario makes its own topics and groups, and leaves their names out of what it returns.
 */
export function onBoth(title: string, scenario: (kafkajs: KafkaJS) => unknown): void {
  test(title, async () => {
    const run = async (name: string, kafkajs: KafkaJS): Promise<unknown> => {
      try {
        return await scenario(kafkajs);
      } catch (cause) {
        throw new Error(`The scenario failed on ${name}.`, { cause });
      }
    };
    const runs = [run("npm's KafkaJS", real), run('the drop-in', ours)];
    await Promise.allSettled(runs);
    const [expected, actual] = await Promise.all(runs);
    expect(actual).toEqual(expected);
  });
}
