/** Lists grow in place: copying one for each item takes quadratic time, and spreading a long one overflows the stack. */

export function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

export function grouped<Key, Item>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) append(groups, keyOf(item), item);
  return groups;
}

export function extend<Item>(list: Item[], items: Iterable<Item>): void {
  for (const item of items) list.push(item);
}
