/** Kafka over HTTP, with the routes of Strimzi's Kafka Bridge. */
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { after, now } from '../base/clock.js';
import { InvalidOptionError, messageOf } from '../base/errors.js';
import { checkToken } from '../base/http/guards.js';
import { bind } from '../base/http/listener.js';
import { withDefaults } from '../base/options.js';
import { Notifier, scoped } from '../base/wait.js';
import type { Admin, Kafka } from '../index.js';
import { Instances } from './consumers/instances.js';
import { checkSender } from './http/access.js';
import { BodyBudget, Exchange } from './http/exchange.js';
import { Refusal, refusalOf } from './http/refusal.js';
import { KAFKA_JSON } from './http/route.js';
import { Router } from './http/router.js';
import { BRIDGE_DEFAULTS, type BridgeOptions, type BridgeSettings } from './options.js';
import { consumerRoutes } from './routes/consumers.js';
import { readingRoute } from './routes/reading.js';
import { sendingRoutes } from './routes/sending.js';
import { withServiceRoutes } from './routes/service.js';
import { topicRoutes } from './routes/topics.js';

const MAX_CONNECTIONS = 10_000;
/** Longer than load balancers keep an idle connection, so that they never send on one that is being closed. */
const KEEP_ALIVE_MS = 75_000;
/** With the consumers' close, this fits in the 30 s that Kubernetes gives. */
const DRAIN_MS = 15_000;
/** How long a send waits for a topic that is not there. The producer's own default outlasts most HTTP clients. */
const MAX_BLOCK_MS = 10_000;
const READY_CHECK_MS = 2_000;

export interface Bridge extends AsyncDisposable {
  readonly url: string;
  isReady(): Promise<boolean>;
  /** Answers the requests under way, commits, and leaves the groups. */
  close(): Promise<void>;
}

export async function serveBridge(kafka: Kafka, options: BridgeOptions): Promise<Bridge> {
  const settings = settingsOf(options);
  const { host, token, allowAnonymous, logger } = settings;
  const producer = kafka.producer({
    ...withDefaults(settings.producer ?? {}, { maxBlockMs: MAX_BLOCK_MS }),
    ...{ acks: 'all', enableIdempotence: true, transactionalId: undefined },
  });
  const admin = kafka.admin();
  const instances = new Instances(kafka, settings);
  const server = serverOf(settings);
  const offLoopback =
    token === undefined && !allowAnonymous
      ? new InvalidOptionError(`${host} is not loopback, so the bridge needs --token-file, or else --allow-anonymous.`)
      : undefined;
  const { address, isLocal } = await bind(server, 'bridge', settings, offLoopback);

  let closing: Promise<void> | undefined;
  const answers = readinessOf(admin);
  const isReady = async (): Promise<boolean> => !closing && answers();
  const routes = [
    ...sendingRoutes(producer, settings),
    ...topicRoutes(admin),
    ...consumerRoutes(instances, settings, address),
    readingRoute(instances, settings),
  ];
  const router = new Router(withServiceRoutes(routes, token !== undefined, isReady), settings);
  const budget = new BodyBudget(settings.maxBodyBytes);
  const underWay = new Set<Exchange>();
  const answered = new Notifier();

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const exchange = new Exchange(request, response, settings, budget);
    underWay.add(exchange);
    try {
      checkSender(request.headers, settings, isLocal);
      if (closing) throw new Refusal(503, 'The bridge is stopping.');
      await router.answer(exchange);
    } catch (error) {
      refuse(exchange, refusalOf(error, logger));
    }
    exchange.release();
    await exchange.ended;
    underWay.delete(exchange);
    answered.notify();
  }

  async function drain(): Promise<void> {
    server.close();
    const cutOff = after(DRAIN_MS, () => server.closeAllConnections());
    await Promise.all([instances.close(), answered.until(() => underWay.size === 0, { timeoutMs: DRAIN_MS })]);
    cutOff.cancel();
    server.closeAllConnections();
    await Promise.all([producer.close({ timeoutMs: 0 }), admin.close()]);
  }

  server.on('request', (request, response) => void answer(request, response));
  // As when the process has run out of file descriptors, which must not end it.
  server.on('error', (error) => logger.warn(`The bridge could not accept a connection: ${error.message}`));
  const close = (): Promise<void> => (closing ??= drain());
  return { url: `${settings.tls ? 'https' : 'http'}://${address}`, isReady, close, [Symbol.asyncDispose]: close };
}

function settingsOf(options: BridgeOptions): BridgeSettings {
  const { token, allowedHosts = [], publicUrl } = options;
  if (token !== undefined) checkToken(token);
  const names = [...allowedHosts, ...(publicUrl ? [publicUrl.hostname] : [])];
  return { ...withDefaults(options, BRIDGE_DEFAULTS), allowedHosts: names.map((name) => name.toLowerCase()) };
}

function serverOf({ tls, transferTimeoutMs }: BridgeSettings): Server {
  const options = {
    requestTimeout: transferTimeoutMs,
    headersTimeout: transferTimeoutMs,
    connectionsCheckingInterval: Math.min(transferTimeoutMs, 1_000),
    keepAliveTimeout: KEEP_ALIVE_MS,
  };
  try {
    const server = tls
      ? createTlsServer({ ...options, ...tls, handshakeTimeout: transferTimeoutMs })
      : createServer(options);
    server.maxConnections = MAX_CONNECTIONS;
    return server;
  } catch (cause) {
    throw new InvalidOptionError(`The bridge cannot use this certificate and key: ${messageOf(cause)}`, { cause });
  }
}

function refuse(exchange: Exchange, refusal: Refusal): void {
  const { response } = exchange;
  if (response.headersSent) return void response.destroy();
  if (refusal.status === 401) response.setHeader('www-authenticate', 'Bearer');
  if (refusal.status === 429) response.setHeader('retry-after', '1');
  void exchange.send(refusal.status, KAFKA_JSON, JSON.stringify(refusal));
}

/** Probes need no token, so any number of them share one question to Kafka. */
function readinessOf(admin: Admin): () => Promise<boolean> {
  let last: { readonly at: number; readonly answer: Promise<boolean> } | undefined;
  const ask = (): Promise<boolean> =>
    scoped({ timeoutMs: READY_CHECK_MS }, (signal) => admin.describeCluster({ signal })).then(
      () => true,
      () => false,
    );
  return () => {
    if (!last || now() - last.at >= READY_CHECK_MS) last = { at: now(), answer: ask() };
    return last.answer;
  };
}
