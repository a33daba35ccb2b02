import type { Side } from './contenders.js';
import { decimalsOfThousands, formatNumber } from './report.js';
import { medianOf, valuesOf, type Results, type Row, type Section } from './results.js';

const titles: Readonly<Record<string, string>> = {
  consume: 'Reading 100-byte records',
  json: 'Reading and parsing JSON',
  produce: 'Writing 100-byte records',
  orders: 'Reading orders: nested JSON, lz4',
  'orders-avro': 'Reading orders: Avro, lz4',
  'events-lz4': 'Reading 1 KB records, lz4',
  'events-zstd': 'Reading 1 KB records, zstd',
  'events-snappy': 'Reading 1 KB records, snappy',
  'events-gzip': 'Reading 1 KB records, gzip',
  threads: 'A handler that computes for 1 ms',
};

const [WIDTH, MARGIN, GUTTER] = [920, 20, 30];
const [LABEL_WIDTH, VALUE_WIDTH] = [222, 48];
const [HEADING_HEIGHT, TITLE_HEIGHT, ROW_HEIGHT, BAR_HEIGHT, PANEL_GAP] = [62, 24, 20, 13, 18];

// An image cannot see the theme of the page that shows it, so it brings its own background.
const STYLE = `
text { font: 12px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.card { fill: #ffffff; stroke: #d1d9e0 } .title { font-size: 13px; font-weight: 600 } .heading { font-size: 16px; font-weight: 600 }
.note { fill: #59636e } .ours { font-weight: 600 } .spread { stroke: #1f2328; fill: none }
.drover { fill: #2f81f7 } .node { fill: #9aa4af } .java { fill: #d4a72c }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .card { fill: #0d1117; stroke: #3d444d } .note { fill: #9198a1 } .spread { stroke: #e6edf3 } .node { fill: #656c76 }
}`;

interface Panel {
  readonly title: string;
  readonly rows: readonly Row[];
}

/** Records/s, a panel for each workload. The first is as wide as the chart, and the others stand in pairs. */
export function chart({ sections, runs, environment }: Results): string {
  const [first, ...others] = Object.entries(titles).flatMap(([name, title]) => panelOf(title, name, sections));
  if (!first) throw new Error(`There is nothing to draw. Run one of ${Object.keys(titles).join(', ')}.`);
  const lines = [[first], ...others.flatMap((_, index) => (index % 2 ? [] : [others.slice(index, index + 2)]))];

  const fullWidth = WIDTH - 2 * MARGIN;
  const halfWidth = (fullWidth - GUTTER) / 2;
  let top = MARGIN + HEADING_HEIGHT;
  const drawn = lines.flatMap((panels, line) => {
    const shapes = panels.map((panel, index) =>
      draw(panel, MARGIN + index * (halfWidth + GUTTER), top, line === 0 ? fullWidth : halfWidth),
    );
    top += TITLE_HEIGHT + Math.max(...panels.map(({ rows }) => rows.length)) * ROW_HEIGHT + PANEL_GAP;
    return shapes;
  });

  const { cores, versions } = environment;
  const heading = 'Thousand records a second';
  const note =
    `Median of ${runs} runs, with a line from the lowest to the highest. Each panel has its own scale. ` +
    `Node ${versions.Node}, on ${cores} cores shared with the broker.`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${top}" viewBox="0 0 ${WIDTH} ${top}" role="img">`,
    `<title>${heading}: Drover beside other Kafka clients</title>`,
    `<style>${STYLE}\n</style>`,
    `<rect class="card" x="0.5" y="0.5" width="${WIDTH - 1}" height="${top - 1}" rx="8"/>`,
    text('heading', MARGIN, MARGIN + 14, heading),
    text('note', MARGIN, MARGIN + 34, note),
    ...drawn,
    '</svg>\n',
  ].join('\n');
}

/** Without the limit, which would leave no room to tell the clients apart. */
function panelOf(title: string, name: string, sections: readonly Section[]): Panel[] {
  const rows = (sections.find((section) => section.name === name)?.rows ?? [])
    .filter(({ side, runs }) => side !== 'limit' && runs.length > 0)
    .sort((a, b) => medianOf(b, 'recordsPerSecond') - medianOf(a, 'recordsPerSecond'));
  return rows.length > 0 ? [{ title, rows }] : [];
}

function draw({ title, rows }: Panel, left: number, top: number, width: number): string {
  const highest = Math.max(...rows.flatMap((row) => valuesOf(row, 'recordsPerSecond')));
  const start = left + LABEL_WIDTH;
  const lengthOf = (speed: number): number => Math.round((speed / highest) * (width - LABEL_WIDTH - VALUE_WIDTH));
  const bars = rows.map((row, index) => {
    const [speed, speeds] = [medianOf(row, 'recordsPerSecond'), valuesOf(row, 'recordsPerSecond')];
    const [low, high] = [start + lengthOf(Math.min(...speeds)), start + lengthOf(Math.max(...speeds))];
    const middle = top + TITLE_HEIGHT + index * ROW_HEIGHT;
    return [
      text(weightOf(row.side), left, middle + 4, row.title.replace(/ \d+(\.\d+)+/, '')),
      `<rect class="${row.side}" x="${start}" y="${middle - BAR_HEIGHT / 2}" width="${lengthOf(speed)}" height="${BAR_HEIGHT}" rx="2"/>`,
      `<path class="spread" d="M${low} ${middle}H${high}"/>`,
      text(weightOf(row.side), high + 6, middle + 4, formatNumber(speed / 1_000, decimalsOfThousands(speed))),
    ].join('');
  });
  return [text('title', left, top + 4, title), ...bars].join('\n');
}

function weightOf(side: Side): string {
  return side === 'drover' ? 'ours' : 'theirs';
}

function text(className: string, x: number, y: number, content: string): string {
  const escaped = content.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<text class="${className}" x="${x}" y="${y}">${escaped}</text>`;
}
