import { InvalidOptionError } from '../../base/errors.js';
import { checkOptions, integer, text, type Rules } from '../../base/options.js';
import { LagMonitor } from '../monitor.js';

export interface LagServerOptions {
  /** 0 takes a free one. Default: 9308. */
  readonly port?: number;
  /** Whoever can reach this address can read everything: there is no login. Default: `'127.0.0.1'`. */
  readonly host?: string;
}

/** Closing it leaves the monitor running. */
export interface LagServer extends AsyncDisposable {
  /** The page's address, with no slash at its end. */
  readonly url: string;
  close(): Promise<void>;
}

const rules: Rules<LagServerOptions> = { port: integer(0, 65_535), host: text };

/** Serves what a monitor has, as a page, as JSON and to Prometheus. It asks Kafka nothing: run the monitor yourself. */
export async function serveLag(monitor: LagMonitor, options: LagServerOptions = {}): Promise<LagServer> {
  if (!(monitor instanceof LagMonitor))
    throw new InvalidOptionError('serveLag takes a LagMonitor, and then its options.');
  checkOptions('serveLag', options, rules);
  const { port = 9308, host = '127.0.0.1' } = options;
  const [{ listen }, { siteOf }] = await Promise.all([import('./listener.js'), import('./site.js')]);
  const site = await siteOf(monitor);
  const listener = await listen(host, port, site.answer).catch((error: unknown) => {
    site.close();
    throw error;
  });
  const close = (): Promise<void> => {
    site.close();
    return listener.close();
  };
  return { url: listener.url, close, [Symbol.asyncDispose]: close };
}
