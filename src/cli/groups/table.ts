import { printable } from '../../base/formats/printable.js';

type Cell = string | number | bigint | boolean | null | undefined;
/** Gives its title and its cells, padded. */
export type Column<Row> = (rows: readonly Row[]) => string[];

/** A longer cell pushes the rest of its row aside, as in Java's tool. */
export function fixed<Row>(title: string, width: number, of: (row: Row) => Cell): Column<Row> {
  return (rows) => [title, ...rows.map((row) => textOf(of(row)))].map((cell) => cell.padEnd(width));
}

/** Widens to its longest cell. */
export function growing<Row>(title: string, width: number, of: (row: Row) => Cell): Column<Row> {
  const widest = (rows: readonly Row[]) => rows.reduce((most, row) => Math.max(most, textOf(of(row)).length), width);
  return (rows) => fixed(title, widest(rows), of)(rows);
}

/** A header and the rows. A column that is `false` is left out, and a cell without a value shows `-`. */
export function table<Row>(rows: readonly Row[], columns: readonly (Column<Row> | false)[]): string {
  const padded = columns.filter((column) => column !== false).map((column) => column(rows));
  return [undefined, ...rows].map((_, line) => `${padded.map((cells) => cells[line]).join(' ')}\n`).join('');
}

function textOf(cell: Cell): string {
  return printable(String(cell ?? '-'));
}
