import { InvalidOptionError } from '../../base/errors.js';
import { LagMonitor } from '../monitor.js';
import { checkServerOptions, type LagServerOptions } from './options.js';

/** Closing it leaves the monitor running. */
export interface LagServer extends AsyncDisposable {
  /** The page's address, with no slash at its end. */
  readonly url: string;
  close(): Promise<void>;
}

/** Serves what a monitor has, as a page, as JSON and to Prometheus. It takes no samples: run the monitor yourself. */
export async function serveLag(monitor: LagMonitor, options: LagServerOptions = {}): Promise<LagServer> {
  if (!(monitor instanceof LagMonitor))
    throw new InvalidOptionError('serveLag takes a LagMonitor, and then its options.');
  checkServerOptions(options);
  const { port = 9308, host = '127.0.0.1', showRecords, token } = options;
  const offLoopback =
    showRecords && token === undefined
      ? new InvalidOptionError(`Showing records on ${host}, which is not loopback, needs a token (--token-file).`)
      : undefined;
  const [{ listen }, { siteOf }] = await Promise.all([import('../../base/http/listener.js'), import('./site.js')]);
  const site = await siteOf(monitor, options);
  const listener = await listen('lag server', host, port, site.answer, offLoopback).catch((error: unknown) => {
    site.close();
    throw error;
  });
  const close = (): Promise<void> => {
    site.close();
    return listener.close();
  };
  return { url: listener.url, close, [Symbol.asyncDispose]: close };
}
