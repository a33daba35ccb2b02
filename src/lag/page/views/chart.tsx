import { h, type VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { LagPoint } from '../../report.js';
import { short, timeOfDay } from '../format.js';
import { Tag } from './marks.js';

const HEIGHT = 150;
const LABEL_SPACE = 110;
const FONT = '11px Inter, system-ui, sans-serif';

// The charts paint with these. Registered, each reads as one colour, and not as a light-dark() pair.
for (const name of ['--faint', '--line', '--blue', '--violet', '--teal'])
  CSS.registerProperty({ name, syntax: '<color>', inherits: true, initialValue: 'gray' });

export interface Line {
  readonly field: Exclude<keyof LagPoint, 'time'>;
  readonly label: string;
  /** A property of the style sheet. */
  readonly colour: `--${string}`;
  readonly isDashed?: boolean;
}

interface Props {
  readonly title: string;
  readonly points: readonly LagPoint[];
  readonly lines: readonly Line[];
  readonly format: (value: number) => string;
  readonly isEstimate?: boolean;
}

/** A figure over time. Its legend tells the sample under the pointer, in any of the charts, or else the latest. */
export function Chart(props: Props): VNode {
  const { title, points, lines, format, isEstimate } = props;
  const [pointed, setPointed] = useState<number | null>(null);
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  useLayoutEffect(() => {
    if (!frame.current) return undefined;
    const made = (plot.current = new uPlot(optionsOf(lines, frame.current, setPointed), dataOf(props), frame.current));
    const sizes = new ResizeObserver(
      ([entry]) => entry && made.setSize({ width: entry.contentRect.width, height: HEIGHT }),
    );
    sizes.observe(frame.current);
    return () => {
      sizes.disconnect();
      made.destroy();
    };
  }, []);
  // Even the same points are drawn again, as the theme may have changed.
  useLayoutEffect(() => plot.current?.setData(dataOf(props)), [props]);

  const point = points.at(pointed ?? -1);
  const shown = (value: number | null | undefined): string => (typeof value === 'number' ? format(value) : 'unknown');
  const course = lines.map(
    ({ label, field }) => `${label} went from ${shown(points[0]?.[field])} to ${shown(points.at(-1)?.[field])}.`,
  );
  return (
    <figure class="card chart">
      <figcaption class="wrap">
        <h3>
          {title}
          {isEstimate && <Tag title="From the history of end offsets, or a share group's lower bound.">estimate</Tag>}
        </h3>
        {pointed !== null && point && <time class="faint">{timeOfDay(point.time)}</time>}
        <p class="legend faint">
          {lines.map(({ field, label, colour, isDashed }) => (
            <span key={field}>
              <span class={isDashed ? 'key dashed' : 'key'} style={{ color: `var(${colour})` }} />
              {label} <b>{shown(point?.[field])}</b>
            </span>
          ))}
        </p>
      </figcaption>
      <div ref={frame} role="img" aria-label={`${title}. ${course.join(' ')}`} />
    </figure>
  );
}

function dataOf({ points, lines }: Props): uPlot.AlignedData {
  return [points.map(({ time }) => time), ...lines.map(({ field }) => points.map((point) => point[field]))];
}

function optionsOf(lines: readonly Line[], frame: HTMLElement, onPoint: (index: number | null) => void): uPlot.Options {
  const paint = (property: string) => (): string => getComputedStyle(frame).getPropertyValue(property);
  const axis = { font: FONT, stroke: paint('--faint'), ticks: { show: false }, gap: 4 };
  const grid = { stroke: paint('--line'), width: 1 };
  return {
    width: frame.clientWidth,
    height: HEIGHT,
    ms: 1,
    padding: [12, 26, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, sync: { key: 'group' } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? null)] },
    scales: {
      // uPlot would spread a lone sample over years.
      x: { range: (_plot, min, max) => [Math.min(min, max - 10_000), max] },
      y: { range: (_plot, _min, max) => [0, Math.max(1, max * 1.1)] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        gap: 8,
        splits: labelledTimes,
        grid: { show: false },
        values: (_plot, times) => times.map(timeOfDay),
      },
      { ...axis, size: 42, space: 28, grid, values: (_plot, values) => values.map(short) },
    ],
    series: [
      {},
      ...lines.map(({ colour, isDashed }) => ({
        stroke: paint(colour),
        width: 2,
        points: { show: ({ data }: uPlot) => data[0].length < 3 },
        ...(isDashed ? { dash: [6, 5] } : { fill: () => `color-mix(in srgb, ${paint(colour)()} 12%, transparent)` }),
      })),
    ],
  };
}

/** Both ends, and as many between as fit. Round times, which uPlot would choose, may be only one in a narrow chart. */
function labelledTimes({ width }: uPlot, _axis: number, min: number, max: number): number[] {
  const gaps = Math.max(1, Math.floor(width / LABEL_SPACE) - 1);
  return Array.from({ length: gaps + 1 }, (_, index) => min + ((max - min) * index) / gaps);
}
