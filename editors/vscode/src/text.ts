// Wording, and keeping titles and file names plain text wherever VS Code would interpret them.

const LINE_BREAKS = /\r\n|[\n\r\u2028\u2029]/g;

/** "1 file", "2,000 files". */
export function count(n: number, noun: string): string {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/** For tooltips and dialogs: line breaks and tabs stay, and other control and reordering characters are spelled out. */
export function inertLines(text: string): string {
  return text
    .replace(LINE_BREAKS, "\n")
    .replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (c) => `\\u{${c.charCodeAt(0).toString(16)}}`);
}

/** For a name or a command that has one line to itself. */
export function inert(text: string): string {
  return inertLines(text).replace(/\n+/g, " ⏎ ").replaceAll("\t", " ");
}

/** For sentences that have one line to themselves. */
export function flowing(text: string): string {
  return inertLines(text).replace(/\s+/g, " ").trim();
}

/** For notifications, where `[text](command:...)` would become a link that runs a command. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

/** For the status bar and pick lists, where `$(name)` would become an icon. */
export function withoutIcons(text: string): string {
  return inert(text).replaceAll("$(", "\\$(");
}

/** For hovers. All punctuation is escaped, since even a bare address would become a link. */
export function withoutMarkdown(text: string): string {
  return inertLines(text)
    .replace(/[!-/:-@[-`{-~]/g, "\\$&")
    .replace(/^[ \t]+/gm, (indent) => "&nbsp;".repeat(indent.length))
    .replaceAll("\n", "  \n");
}

const segmenter = new Intl.Segmenter();

export function shorten(text: string, limit = 50): string {
  if (text.length <= limit) return text;
  const letters = Array.from(segmenter.segment(text), ({ segment }) => segment);
  if (letters.length <= limit) return text;
  const start = letters.slice(0, limit - 1).join("");
  return `${start.trimEnd()}…`;
}

export function quoted(title: string): string {
  return `“${inert(shorten(title))}”`;
}

/** The first few lines, and how many more there are. */
export function excerpt(lines: string[], limit = 8): string {
  const rest = lines.length > limit ? [`and ${(lines.length - limit).toLocaleString("en")} more`] : [];
  return [...lines.slice(0, limit).map(inert), ...rest].join("\n");
}

type Part = string | false | null | undefined;

export function joined(...parts: Part[]): string {
  return parts.filter(Boolean).join(" · ");
}

export function paragraphs(...parts: Part[]): string {
  return parts.filter(Boolean).join("\n\n");
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** The time of day, with the date unless it is today. */
export function when(unixMs: number): string {
  const today = new Date(unixMs).toDateString() === new Date().toDateString();
  return (today ? clock : calendar).format(unixMs);
}
