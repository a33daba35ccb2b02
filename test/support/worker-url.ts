/** Takes the place of the source's module: a thread cannot run TypeScript, so it starts from dist/. */
export function workerUrl(folder: string): URL {
  return new URL(`../../dist/${folder}/worker.js`, import.meta.url);
}
