// Telling projects apart. Pure.

/** The folder's name, after as many of the folders above it as it takes to differ from the others. */
export function distinctName(root: string, others: string[]): string {
  const ending = (folder: string, depth: number) => folder.split(/[/\\]/).slice(-depth).join("/");
  for (let depth = 1; ; depth++) {
    const name = ending(root, depth);
    if (name === ending(root, depth + 1) || others.every((other) => ending(other, depth) !== name)) return name;
  }
}
