/** The last lines of a terminal, drawn again and again. A process has one terminal, and so one board. */
import { styleText } from 'node:util';
import { now } from '../base/clock.js';

type Style = Parameters<typeof styleText>[0];

const BAR_WIDTH = 24;
/** A line that wrapped could not be erased, so the terminal is told to cut it. */
const [WRAP_OFF, WRAP_ON] = ['\x1b[?7l', '\x1b[?7h'];

const STATUS_INTERVAL_MS = 100;
const ERASE_LINE = '\r\x1b[K';

const { stdout, stderr } = process;
let height = 0;
let hasStatus = false;
let statusDueAt = 0;

export function canShowBoard(): boolean {
  return stdout.isTTY && process.env.TERM !== 'dumb';
}

/** How many lines a board can have. A terminal that does not know its size says 0. */
export function boardHeight(): number {
  return Math.max(1, (stdout.rows || 24) - 1);
}

/** Replaces the board. The lines `above` it stay for good. */
export function showBoard(lines: readonly string[], above: readonly string[] = []): void {
  const shown = lines.slice(0, boardHeight());
  const erase = height === 0 ? '' : `\r\x1b[${height}A\x1b[J`;
  const board = shown.length === 0 ? '' : WRAP_OFF + [...shown, WRAP_ON].join('\n');
  stdout.write(erase + [...above, board].join('\n'));
  height = shown.length;
}

/** One line of progress on standard error, if that is a terminal. Frequent calls cost nothing. */
export function showStatus(line: () => string): void {
  if (!stderr.isTTY || process.env.TERM === 'dumb' || now() < statusDueAt) return;
  statusDueAt = now() + STATUS_INTERVAL_MS;
  stderr.write(ERASE_LINE + WRAP_OFF + line() + WRAP_ON);
  hasStatus = true;
}

/** Erases the line of progress too. */
export function eraseBoard(): void {
  if (hasStatus) stderr.write(ERASE_LINE);
  hasStatus = false;
  if (height > 0) showBoard([]);
}

export function paint(style: Style, text: string): string {
  return stdout.isTTY && stdout.hasColors() ? styleText(style, text) : text;
}

/** `share` is from 0 to 1. */
export function bar(share: number, width = BAR_WIDTH): string {
  const filled = Math.floor(Math.min(Math.max(share, 0), 1) * width);
  return paint('green', '█'.repeat(filled)) + paint('dim', '░'.repeat(width - filled));
}

export function formatCount(count: number | bigint): string {
  return count.toLocaleString('en-US');
}

/** As in `1 record` and `1,200 records`. */
export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}
