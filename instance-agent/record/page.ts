/** A page stops short of this much JSON, which clients can show a model whole. One larger item gets a page alone. */
export const PAGE_BYTES = 48 * 1024;

export const DEFAULT_PAGE_ITEMS = 50;
export const MAX_PAGE_ITEMS = 200;

export interface PageRequest {
  limit?: number | undefined;
  /** The `next` of the page before. */
  after?: string | undefined;
}

export interface Page<Item> {
  items: Item[];
  /** Absent on the last page. */
  next?: string;
}

/** Reads `rows` only as far as the page needs. `positionOf` gives the `after` that continues past an item. */
export function takePage<Row, Item>(
  rows: Iterable<Row>,
  { limit = DEFAULT_PAGE_ITEMS }: PageRequest,
  itemOf: (row: Row) => Item,
  positionOf: (last: Item, count: number) => string | number,
): Page<Item> {
  const items: Item[] = [];
  let bytes = 0;
  for (const row of rows) {
    const item = itemOf(row);
    bytes += Buffer.byteLength(JSON.stringify(item));
    const last = items.at(-1);
    if (last !== undefined && (items.length >= Math.min(limit, MAX_PAGE_ITEMS) || bytes > PAGE_BYTES)) {
      return { items, next: String(positionOf(last, items.length)) };
    }
    items.push(item);
  }
  return { items };
}
