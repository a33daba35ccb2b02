/**
 * The workers that must also run in an application's bundle, which holds none of Drover's files. The build fills in the
 * code of each, as one ES module that imports only Node's own.
 */
export const EMBEDDED_WORKERS: Readonly<Record<string, string>> = {
  'group/heartbeat-thread': '',
  'processing/threads': '',
};
