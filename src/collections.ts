/** Computes once for each key, which by default is the first argument. What throws is not remembered. */
export function memoized<Args extends unknown[], Value>(
  compute: (...args: Args) => Value,
  keyOf: (...args: Args) => unknown = (...args) => args[0],
): (...args: Args) => Value {
  const known = new Map<unknown, { value: Value }>();
  return (...args) => {
    const key = keyOf(...args);
    const entry = known.get(key) ?? { value: compute(...args) };
    known.set(key, entry);
    return entry.value;
  };
}

/** Computes once for each object, and forgets the result when the object goes. */
export function oncePerObject<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, { value: Value }>();
  return (key) => {
    const entry = known.get(key) ?? { value: compute(key) };
    known.set(key, entry);
    return entry.value;
  };
}

/** Remembers the values of the keys that were last asked for. A promise that rejects is forgotten. */
export function latestFew<Value>(most: number) {
  const known = new Map<string, Value>();
  return {
    has: (key: string) => known.has(key),
    get(key: string, compute: () => Value): Value {
      const value = known.get(key) ?? compute();
      if (!known.delete(key) && value instanceof Promise) value.catch(() => known.delete(key));
      known.set(key, value);
      for (const old of [...known.keys()].slice(0, -most)) known.delete(old);
      return value;
    },
  };
}

/** A copy of JSON data, with each string in it replaced. */
export function mapStrings<T>(data: T, map: (text: string) => string): T {
  return JSON.parse(JSON.stringify(data, (_, value) => (typeof value === 'string' ? map(value) : value)));
}

/** Like `Promise.all`, but rejects only once all have settled, so that nothing still runs when the caller goes on. */
export async function allFinished(work: Promise<void>[]): Promise<void> {
  await Promise.allSettled(work);
  await Promise.all(work);
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    groups.get(key)?.push(item) ?? groups.set(key, [item]);
  }
  return groups;
}

/** The elements of `after` that `before` does not have, or has fewer of. */
export function surplus<T>(before: T[], after: T[], key: (element: T) => string): T[] {
  const counts = new Map<string, number>();
  for (const element of before) counts.set(key(element), (counts.get(key(element)) ?? 0) + 1);
  return after.filter((element) => {
    const left = counts.get(key(element)) ?? 0;
    counts.set(key(element), left - 1);
    return left <= 0;
  });
}

export function mapValues<From, To>(
  record: Record<string, From>,
  map: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}
