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
