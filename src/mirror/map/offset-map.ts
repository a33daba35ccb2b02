/**
 * Where each copied record of one partition lies on the target. No I/O: the caller reads and writes the pages.
 *
 * Only the head is kept in memory and read at the start. It has the newest runs; older ones are in pages, which never
 * change. The head links to a few pages, and each page to those that the head linked to before it. After page 13 (1101
 * in binary) the head links to 8, 12 and 13; page 12 links to 8, 10 and 11. So a search reads one page for each binary
 * digit at most.
 */
import { encodeFields, FieldReader, type Field } from '../state/fields.js';
import { addRun, readRuns, runFields, sourceEnd, type Run } from './runs.js';

/** The head is written at every commit, so it is kept small. */
const MAX_HEAD_RUNS = 64;
const MAX_PAGE_RUNS = 4_096;
const CACHED_PAGES = 24;

export interface PageLink {
  /** From 1. */
  readonly number: number;
  /** Past the last source offset in it. */
  readonly end: bigint;
  /** Of its record in the map's topic. */
  readonly offset: bigint;
}

export interface MapHead {
  /** Earlier ones are deleted. */
  readonly firstPage: number;
  readonly nextPage: number;
  /** Oldest first. */
  readonly links: readonly PageLink[];
  /** Never empty once something is copied. */
  readonly runs: readonly Run[];
}

interface Page extends Pick<MapHead, 'links' | 'runs'> {
  readonly number: number;
}

export const EMPTY_MAP: MapHead = { firstPage: 1, nextPage: 1, links: [], runs: [] };

/** `writePage` resolves to the offset that the page got. */
export async function extendMap(
  head: MapHead,
  added: readonly Run[],
  writePage: (number: number, value: Buffer) => Promise<bigint>,
): Promise<MapHead> {
  const runs = [...head.runs];
  for (const run of added) addRun(runs, run);
  let { nextPage, links } = head;
  let from = 0;
  while (runs.length - from > MAX_HEAD_RUNS) {
    const paged = runs.slice(from, Math.min(from + MAX_PAGE_RUNS, runs.length - 1));
    const number = nextPage++;
    const offset = await writePage(number, encodeFields(pageFields({ links, runs: paged })));
    const kept = links.filter((link) => number - link.number < (link.number & -link.number));
    links = [...kept, { number, offset, end: sourceEnd(paged.at(-1) as Run) }];
    from += paged.length;
  }
  return { firstPage: head.firstPage, nextPage, links, runs: runs.slice(from) };
}

/** For a source whose offsets have started again. Pages keep counting, so that the old ones can be deleted. */
export function clearMap({ nextPage }: MapHead): MapHead {
  return { ...EMPTY_MAP, firstPage: nextPage, nextPage };
}

export class OffsetMap {
  readonly #head: MapHead;
  readonly #readPage: (link: PageLink) => Promise<FieldReader>;
  /** The one that was used last comes last. */
  readonly #pages = new Map<number, Page>();

  constructor(head: MapHead, readPage: (link: PageLink) => Promise<FieldReader>) {
    this.#head = head;
    this.#readPage = readPage;
  }

  /** What is left of the run that has this source offset or, if it lies in a gap, the next run. */
  async runFrom(offset: bigint): Promise<Run | undefined> {
    const { runs } = (await this.#pageFor(offset)) ?? this.#head;
    const run = runs[firstBeyond(runs, offset)];
    if (!run || offset <= run.source) return run;
    const passed = offset - run.source;
    return { source: offset, target: run.target + passed, length: run.length - passed };
  }

  /** Without the pages and runs that end at `start` or before. The same head, if there are none. */
  async trimmed(start: bigint): Promise<MapHead> {
    const head = this.#head;
    const firstPage = (await this.#pageFor(start))?.number ?? head.nextPage;
    const expired = Math.min(firstBeyond(head.runs, start), head.runs.length - 1);
    if (firstPage === head.firstPage && expired <= 0) return head;
    const links = head.links.filter(({ number }) => number >= firstPage);
    return { firstPage, nextPage: head.nextPage, links, runs: head.runs.slice(expired) };
  }

  /** The oldest page that ends beyond the offset. */
  async #pageFor(offset: bigint): Promise<Page | undefined> {
    for (let page: Page | undefined; ;) {
      const link = (page ?? this.#head).links.find(({ number, end }) => number >= this.#head.firstPage && end > offset);
      if (!link) return page;
      page = this.#pages.get(link.number) ?? { number: link.number, ...readPage(await this.#readPage(link)) };
      this.#pages.delete(link.number);
      this.#pages.set(link.number, page);
      const [unused = 0] = this.#pages.keys();
      if (this.#pages.size > CACHED_PAGES) this.#pages.delete(unused);
    }
  }
}

/** The index of the first run that ends beyond the offset. */
function firstBeyond(runs: readonly Run[], offset: bigint): number {
  let [low, high] = [0, runs.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sourceEnd(runs[middle] as Run) > offset) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function headFields(head: MapHead): Field[] {
  return [head.firstPage, head.nextPage, ...pageFields(head)];
}

export function readHead(fields: FieldReader): MapHead {
  return { firstPage: fields.number(), nextPage: fields.number(), ...readPage(fields) };
}

function pageFields({ links, runs }: Omit<Page, 'number'>): Field[] {
  return [links.length, ...links.flatMap(({ number, end, offset }) => [number, end, offset]), ...runFields(runs)];
}

function readPage(fields: FieldReader): Omit<Page, 'number'> {
  const links = fields.list(() => ({ number: fields.number(), end: fields.bigint(), offset: fields.bigint() }));
  return { links, runs: readRuns(fields) };
}
