// Cutting a list of anchors into runs of neighbours that belong together. Pure.

export interface Run<T> {
  key: string;
  /** Newest first. */
  members: [T, ...T[]];
}

/**
 * A run grows at the top as turns arrive and at the bottom as pages load, so neither end can name it. It keeps the
 * key that its members had before.
 */
export class Runs {
  private readonly keys = new Map<string, string>();
  private made = 0;

  cut<T extends { id: string }>(list: T[], groupOf: (member: T, index: number) => string): Run<T>[] {
    const groups: Run<T>["members"][] = [];
    let previous: string | undefined;
    list.forEach((member, index) => {
      const group = groupOf(member, index);
      if (group === previous) groups.at(-1)?.push(member);
      else groups.push([member]);
      previous = group;
    });

    const taken = new Set<string>();
    return groups.map((members) => {
      const earlier = members.map(({ id }) => this.keys.get(id)).find((key) => key && !taken.has(key));
      const key = earlier ?? `${++this.made}`;
      taken.add(key);
      for (const { id } of members) this.keys.set(id, key);
      return { key, members };
    });
  }
}
