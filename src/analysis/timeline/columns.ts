/** Tables whose columns keep their memory from launch to launch, and the sorting of their rows. */

type Column = Float64Array | Int32Array | Uint32Array | Uint16Array | Uint8Array;

/** Only the first `length` rows of a column mean anything. */
export type Table<Columns> = Readonly<Columns> & { length: number };

/** Gives a function that returns a table of at least so many rows, and one to spare. What it held is lost. */
export function reusable<Columns extends Record<string, Column>>(
  make: (rows: number) => Columns,
): (rows: number) => Table<Columns> {
  let capacity = 0;
  let table = { ...make(1), length: 0 };
  return (rows) => {
    if (rows > capacity) {
      capacity = Math.ceil(rows * 1.25);
      table = { ...make(capacity + 1), length: 0 };
    }
    table.length = rows;
    return table;
  };
}

/**
 * Lists the items by their owner, and otherwise in their order. Those of owner `n` are then from `first[n]` up to
 * `first[n + 1]`. An item whose owner is negative is left out.
 */
export function listByOwner(
  owners: Int32Array,
  ownerCount: number,
  first: Int32Array,
  listed: Int32Array,
): void {
  first.fill(0, 0, ownerCount + 1);
  for (let item = 0; item < owners.length; item++) if (owners[item] >= 0) first[owners[item]]++;
  for (let owner = 1; owner <= ownerCount; owner++) first[owner] += first[owner - 1];
  for (let item = owners.length - 1; item >= 0; item--) {
    if (owners[item] >= 0) listed[--first[owners[item]]] = item;
  }
}

/** Rows, and the keys by which `sortRows` orders them. */
export const sortColumns = (rows: number) => ({
  order: new Int32Array(rows),
  spare: new Int32Array(rows),
  major: new Float64Array(rows),
  minor: new Float64Array(rows),
});

export type SortColumns = ReturnType<typeof sortColumns>;

/** Runs of this many rows are sorted by insertion. A power of two. */
const runLength = 16;

/**
 * Sorts a part of `order`. Records come nearly sorted, so this is a merge sort that moves only what is out of
 * place. A typed array's own `sort` would call a comparator, and need a view for each part.
 */
export function sortRows(columns: SortColumns, from: number, to: number): void {
  const { order, major, minor } = columns;
  for (let next = from + 1; next < to; next++) {
    const row = order[next];
    const runStart = next - ((next - from) & (runLength - 1));
    let at = next;
    for (; at > runStart && precedes(major, minor, row, order[at - 1]); at--) order[at] = order[at - 1];
    order[at] = row;
  }
  for (let width = runLength; width < to - from; width *= 2) {
    for (let middle = from + width; middle < to; middle += 2 * width) {
      if (precedes(major, minor, order[middle], order[middle - 1]))
        merge(columns, middle - width, middle, Math.min(middle + width, to));
    }
  }
}

function precedes(major: Float64Array, minor: Float64Array, a: number, b: number): boolean {
  return major[a] < major[b] || (major[a] === major[b] && minor[a] < minor[b]);
}

function merge({ order, spare, major, minor }: SortColumns, from: number, middle: number, to: number): void {
  let waiting = 0;
  let at = middle;
  while (at > from && precedes(major, minor, order[middle], order[at - 1])) spare[waiting++] = order[--at];
  for (let right = middle; waiting > 0; at++) {
    const takesRight = right < to && precedes(major, minor, order[right], spare[waiting - 1]);
    order[at] = takesRight ? order[right++] : spare[--waiting];
  }
}
