import type { IncomingMessage, ServerResponse } from 'node:http';
import { KafkaError } from 'drover-kafka';
import type { StateHost, Table } from 'drover-kafka/streams';

/** An owner that was killed stays the owner until its session ends, so the wait for it must be short. */
const ASK_WITHIN_MS = 1_000;

interface Answer {
  readonly status: number;
  readonly body: unknown;
}

/** Answers `GET /clicks/<user>`. With `?from=owner` or `?from=standby` it reads only here, so nothing goes in circles. */
export function serveClicks(clicks: Table<string, { clicks: number }>, self: string) {
  async function readHere(user: string, isStale: boolean): Promise<Answer> {
    const found = await clicks.get(user, { allowStale: isStale, signal: AbortSignal.timeout(ASK_WITHIN_MS) });
    return { status: found ? 200 : 404, body: { user, clicks: found?.clicks ?? 0, servedBy: self, isStale } };
  }

  async function ask({ isLocal, applicationServer }: StateHost, user: string, isStale: boolean): Promise<Answer> {
    if (isLocal) return readHere(user, isStale);
    const url = `http://${applicationServer}/clicks/${encodeURIComponent(user)}?from=${isStale ? 'standby' : 'owner'}`;
    const response = await fetch(url, { signal: AbortSignal.timeout(ASK_WITHIN_MS) });
    if (response.status >= 500) throw new Error(`${applicationServer} answered ${response.status}.`);
    return { status: response.status, body: await response.json() };
  }

  async function find(user: string): Promise<Answer> {
    const owner = await clicks.ownerOf(user);
    let answer = ask(owner, user, false);
    for (const standby of owner.standbys) answer = answer.catch(() => ask(standby, user, true));
    return answer;
  }

  async function route({ method, url = '' }: IncomingMessage): Promise<Answer> {
    const [, name, from] = /^\/clicks\/([^/?]+)(?:\?from=(owner|standby))?$/.exec(url) ?? [];
    if (method !== 'GET' || name === undefined) return { status: 404, body: { error: 'Use GET /clicks/<user>.' } };
    try {
      const user = decodeURIComponent(name);
      return await (from ? readHere(user, from === 'standby') : find(user));
    } catch (error) {
      if (error instanceof URIError) return { status: 400, body: { error: 'The name is not percent-encoded.' } };
      return { status: 503, body: { error: error instanceof KafkaError ? error.code : 'No instance could answer.' } };
    }
  }

  return (request: IncomingMessage, response: ServerResponse): void =>
    void route(request).then(({ status, body }) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(`${JSON.stringify(body)}\n`),
    );
}
