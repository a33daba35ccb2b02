import type { Admin } from '../../admin/admin.js';
import type { TopicConfigs } from '../../admin/configs/descriptions.js';
import { codeOf } from '../../base/errors.js';

/** DescribeConfigs fails with these if the program lacks the right to it, or the service lacks the request. */
export const HIDING_CODES: readonly unknown[] = ['TOPIC_AUTHORIZATION_FAILED', 'UNSUPPORTED_VERSION'];

/** Undefined if they are hidden from the program. */
export async function configsOf(admin: Admin, topic: string, signal: AbortSignal): Promise<TopicConfigs | undefined> {
  return (await unless(HIDING_CODES, admin.describeTopicConfigs([topic], { signal })))?.[0];
}

export function valueOf({ configs }: TopicConfigs, name: string): string | undefined {
  return configs.find((entry) => entry.name === name)?.value ?? undefined;
}

/** Undefined if the request fails with one of these codes. */
export async function unless<T>(codes: readonly unknown[], request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (codes.includes(codeOf(error))) return undefined;
    throw error;
  }
}
