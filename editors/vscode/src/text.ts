// Wording, and keeping titles and file names plain text wherever VS Code would interpret them.

/** "1 file", "2,000 files". */
export function count(n: number, noun: string): string {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/** One line, with control and reordering characters spelled out. */
export function inert(text: string): string {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (c) => `\\u{${c.charCodeAt(0).toString(16)}}`);
}

/** For notifications, where `[text](command:...)` would become a link that runs a command. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

/** For the status bar and pick lists, where `$(name)` would become an icon. */
export function withoutIcons(text: string): string {
  return inert(text).replaceAll("$(", "\\$(");
}

export function shorten(text: string, limit = 50): string {
  const letters = Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
  return letters.length > limit
    ? `${letters
        .slice(0, limit - 1)
        .join("")
        .trimEnd()}…`
    : text;
}

export function quoted(title: string): string {
  return `“${inert(shorten(title))}”`;
}

/** The first few lines, and how many more there are. */
export function excerpt(lines: string[], limit = 8): string {
  const rest = lines.length > limit ? [`and ${(lines.length - limit).toLocaleString("en")} more`] : [];
  return [...lines.slice(0, limit).map(inert), ...rest].join("\n");
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** The time of day, with the date unless it is today. */
export function when(unixMs: number): string {
  const today = new Date(unixMs).toDateString() === new Date().toDateString();
  return (today ? clock : calendar).format(unixMs);
}

export function speedsterName(slug: string): string {
  return slug === "human" ? "You" : slug;
}
