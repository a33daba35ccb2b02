/** What several routes declare alike. */
import { INT32_MAX } from '../../base/options.js';
import { array, int64, integer, matching, nullable, object, string } from '../http/schema.js';

export const topicName = matching(
  /^(?!\.\.?$)[\w.-]{1,249}$/,
  "a topic's name: up to 249 letters, digits, '.', '_' or '-'",
);
export const partitionId = integer(0, INT32_MAX);
export const partitionFields = { topic: topicName, partition: partitionId };
export const offsetFields = { ...partitionFields, offset: int64 };
export const headerList = array(object({ key: string, value: nullable(string) }));

/** A URL cannot hold `.` or `..` as a segment. */
export const label = matching(/^(?!\.\.?$)[^\p{Cc}\p{Cs}]{1,249}$/u, 'up to 249 printable characters');
export const INSTANCE = '/consumers/{groupid}/instances/{name}';
export const instanceId = { groupid: label, name: label };
