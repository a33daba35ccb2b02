/** The inflater's thread. It ends when it has had nothing to do for a while, which gives its memory back. */
import { parentPort, workerData } from 'node:worker_threads';
import { loadCodec } from '../compression/codecs.js';
import type { Order } from './inflater.js';
import { Tray } from './tray.js';

const IDLE_MS = 10_000;

const trays = (workerData as SharedArrayBuffer[]).map((memory) => new Tray(memory));
// Closing the port is not enough: a preloaded module may hold a timer.
const idle = setTimeout(() => process.exit(), IDLE_MS);

parentPort?.on('message', ({ tray, compression }: Order) => {
  idle.refresh();
  // A codec that does not load ends the thread.
  void loadCodec(compression).then(() => trays[tray]?.inflate(compression));
});
