// Finding the editor's lines among those that fp saw on disk. Pure.

/**
 * For each line of `shown`, its index in `saved`, or nothing if it is new or could be either of two. Lines are
 * followed from both ends, and from each line that both have once only, for as long as they agree.
 */
export function align(shown: string[], saved: string[]): (number | undefined)[] {
  if (shown.length === saved.length && shown.every((line, index) => line === saved[index])) return [...shown.keys()];

  const [inShown, inSaved] = [onlyPlaces(shown), onlyPlaces(saved)];
  const follow = (step: 1 | -1) => {
    const places = Array<number | undefined>(shown.length).fill(undefined);
    let next: number | undefined = step > 0 ? 0 : saved.length - 1;
    for (const [index, line] of step > 0 ? shown.entries() : [...shown.entries()].reverse()) {
      if (next === undefined || saved[next] !== line) next = inShown.has(line) ? inSaved.get(line) : undefined;
      places[index] = next;
      if (next !== undefined) next += step;
    }
    return places;
  };
  const [down, up] = [follow(1), follow(-1)];
  const places = down.map((place, index) => {
    const other = up[index];
    return place === undefined || other === undefined || place === other ? (place ?? other) : undefined;
  });
  // Of a line and its fresh copy, neither can be told for the old one.
  const once = onlyPlaces(places);
  return places.map((place) => (once.has(place) ? place : undefined));
}

/** Where each value is that is there only once. */
function onlyPlaces<T>(values: T[]): Map<T, number> {
  const places = new Map<T, number>();
  const repeated = new Set<T>();
  values.forEach((value, index) => (places.has(value) ? repeated.add(value) : places.set(value, index)));
  for (const value of repeated) places.delete(value);
  return places;
}
