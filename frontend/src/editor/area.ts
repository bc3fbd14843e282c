/** The selected cells of a spreadsheet, and how keys move them. */

export interface Cell {
  row: number;
  column: number;
}

/** `cursor` takes what is typed; `far` is the opposite corner. */
export interface Area {
  cursor: Cell;
  far: Cell;
}

export interface Size {
  rows: number;
  columns: number;
}

/** Half-open, as Python's ranges are. */
export interface Bounds {
  rows: [number, number];
  columns: [number, number];
}

export const only = (cell: Cell): Area => ({ cursor: cell, far: cell });

export const everything = (size: Size): Area => ({
  cursor: { row: 0, column: 0 },
  far: { row: size.rows - 1, column: size.columns - 1 },
});

export const clamp = (value: number, low: number, high: number) => Math.max(low, Math.min(value, high));

export const within = (cell: Cell, size: Size): Cell => ({
  row: clamp(cell.row, 0, size.rows - 1),
  column: clamp(cell.column, 0, size.columns - 1),
});

export function bounds({ cursor, far }: Area): Bounds {
  const span = (a: number, b: number): [number, number] => [Math.min(a, b), Math.max(a, b) + 1];
  return { rows: span(cursor.row, far.row), columns: span(cursor.column, far.column) };
}

export const covers = ([start, stop]: [number, number], index: number) => start <= index && index < stop;

/** Where a key of navigation leads from `from`; undefined for any other key. */
export function destination(event: KeyboardEvent, from: Cell, size: Size, page: number): Cell | undefined {
  const stride = event.ctrlKey || event.metaKey ? Infinity : 1;
  const toEdge = stride > 1 ? Infinity : 0;
  const steps: Record<string, [number, number]> = {
    ArrowUp: [-stride, 0],
    ArrowDown: [stride, 0],
    ArrowLeft: [0, -stride],
    ArrowRight: [0, stride],
    PageUp: [-page, 0],
    PageDown: [page, 0],
    Home: [-toEdge, -Infinity],
    End: [toEdge, Infinity],
  };
  const step = steps[event.key];
  return step && within({ row: from.row + step[0], column: from.column + step[1] }, size);
}

/** The next or previous cell in reading order; undefined past either end. */
export function tabbed(from: Cell, size: Size, backwards: boolean): Cell | undefined {
  const index = from.row * size.columns + from.column + (backwards ? -1 : 1);
  if (index < 0 || index >= size.rows * size.columns) return undefined;
  return { row: Math.floor(index / size.columns), column: index % size.columns };
}
