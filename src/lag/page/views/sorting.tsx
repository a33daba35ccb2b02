/** Columns that sort. A choice is a column's title, with a leading `-` for the greatest first. Null is worst first. */
import { h, type VNode } from 'preact';

const byName = new Intl.Collator('en', { numeric: true });

type Value = string | number | bigint | null;

export interface Column<Row> {
  readonly title: string;
  readonly of: (row: Row) => Value;
  /** It starts with the greatest. */
  readonly isFigure?: boolean;
}

/** Rows that are equal keep their order, and what is unknown comes last in either direction. */
export function sortedBy<Row>(rows: Row[], columns: readonly Column<Row>[], choice: string | null): Row[] {
  const column = columns.find((each) => directionOf(each, choice));
  if (!column) return rows;
  const sign = directionOf(column, choice) === 'descending' ? -1 : 1;
  return rows.toSorted((first, second) => {
    const [a, b] = [column.of(first), column.of(second)];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    if (typeof a === 'string' || typeof b === 'string') return sign * byName.compare(String(a), String(b));
    return sign * (Number(a > b) - Number(a < b));
  });
}

export function directionOf({ title }: { readonly title: string }, choice: string | null) {
  return choice === title ? 'ascending' : choice === `-${title}` ? 'descending' : undefined;
}

interface Props {
  readonly column: Omit<Column<never>, 'of'>;
  readonly choice: string | null;
  readonly onChoose: (choice: string | null) => void;
}

/** A click sorts, a second turns the order round, and a third goes back to the worst first. */
export function SortButton({ column, choice, onChoose }: Props): VNode {
  const { title, isFigure } = column;
  const cycle = isFigure ? [`-${title}`, title] : [title, `-${title}`];
  const direction = directionOf(column, choice);
  return (
    <button
      class="sort"
      data-direction={direction}
      aria-label={direction ? `Sort by ${title}, now ${direction}` : `Sort by ${title}`}
      onClick={() => onChoose(cycle[cycle.indexOf(choice ?? '') + 1] ?? null)}
    >
      {title}
    </button>
  );
}
