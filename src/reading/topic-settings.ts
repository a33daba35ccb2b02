import { checkOptions } from '../base/options.js';
import { serdeRule } from '../records/serde.js';
import type { TopicSerdes } from './options.js';

export interface TopicSettings {
  readonly topics: readonly string[] | RegExp | undefined;
  /** Undefined when the topic's records are delivered as bytes. */
  readonly serdesOf: (topic: string) => TopicSerdes | undefined;
  readonly hasSerdes: boolean;
}

interface TopicOptions extends TopicSerdes {
  readonly topics?: readonly string[] | RegExp | Readonly<Record<string, TopicSerdes>>;
}

/** Works out each topic's serdes from a consumer's options. */
export function topicSettings({ topics, key, value }: TopicOptions): TopicSettings {
  const isTyped = topics !== undefined && !(topics instanceof RegExp) && !isList(topics);
  const own = new Map(isTyped ? Object.entries(topics) : []);
  for (const [topic, serdes] of own) checkOptions(`topic '${topic}'`, serdes, { key: serdeRule, value: serdeRule });
  return {
    topics: isTyped ? [...own.keys()] : topics,
    hasSerdes: [{ key, value }, ...own.values()].some((serdes) => serdes.key ?? serdes.value),
    serdesOf(topic) {
      const serdes = { key: own.get(topic)?.key ?? key, value: own.get(topic)?.value ?? value };
      return (serdes.key ?? serdes.value) ? serdes : undefined;
    },
  };
}

function isList(topics: unknown): topics is readonly string[] {
  return Array.isArray(topics);
}
