import { h, type ComponentChildren, type VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { count } from '../format.js';

interface Props<Row> {
  readonly of: readonly Row[];
  readonly keyOf: (row: Row) => string;
  /** How many are drawn at first. */
  readonly atFirst: number;
  /** The order that the reader chose. A new choice moves the rows, whatever is selected. */
  readonly order?: string | null;
  readonly children: (shown: readonly Row[]) => ComponentChildren;
}

/** A list that may be long, and whose order may change while someone is reading it. */
export function Rows<Row>({ of, keyOf, atFirst, order, children }: Props<Row>): VNode {
  const [showsAll, setShowsAll] = useState(false);
  const list = useRef<HTMLDivElement>(null);
  const places = useRef(new Map<string, number>());
  const lastOrder = useRef(order);
  const isReordered = lastOrder.current !== order;
  lastOrder.current = order;
  // Rows keep their places while text in them is selected: moving an element would drop the selection.
  const selection = getSelection();
  const isHeld =
    !isReordered && list.current && selection?.isCollapsed === false && selection.containsNode(list.current, true);
  if (!isHeld) places.current = new Map(of.map((row, index) => [keyOf(row), index]));
  const placeOf = (row: Row): number => places.current.get(keyOf(row)) ?? places.current.size;
  const rows = isHeld ? of.toSorted((a, b) => placeOf(a) - placeOf(b)) : of;
  return (
    <div class="rows" ref={list}>
      {children(showsAll ? rows : rows.slice(0, atFirst))}
      {rows.length > atFirst && (
        <button class="more" onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? `Show the first ${count(atFirst)}` : `Show all ${count(rows.length)}`}
        </button>
      )}
    </div>
  );
}
