// The newest part of a list of anchors, which grows by pages and never reads the whole history.

import type { Page } from "../shapes";

const PAGE = 100;

/** How many new anchors a reload allows for, before the oldest that were shown drop off. */
const SLACK = 20;

export class Listing {
  private loaded: Promise<Page> | undefined;
  private shown = { size: 0, oldest: "" };

  /** `read` runs `fp _anchors` with these further flags. */
  constructor(private readonly read: (flags: string[]) => Promise<Page>) {}

  /** Read when first asked for, and again after `expire` or a failure. */
  page(): Promise<Page> {
    return this.loaded ?? this.keep(this.reload());
  }

  expire(): void {
    this.loaded = undefined;
  }

  showMore(): Promise<Page> {
    return this.keep(this.page().then((page) => this.extend(page)));
  }

  private keep(loading: Promise<Page>): Promise<Page> {
    this.loaded = loading;
    loading.then(
      ({ rows }) => (this.shown = { size: rows.length, oldest: rows.at(-1)?.id ?? "" }),
      () => {
        if (this.loaded === loading) this.expire();
      },
    );
    return loading;
  }

  private async reload(): Promise<Page> {
    const { size, oldest } = this.shown;
    const page = await this.read(["-n", `${Math.max(PAGE, size + SLACK)}`]);
    const end = Math.max(PAGE, page.rows.findIndex(({ id }) => id === oldest) + 1 || size);
    const rows = page.rows.slice(0, end);
    return { ...page, rows, left: page.left + page.rows.length - rows.length };
  }

  private async extend(page: Page): Promise<Page> {
    const last = page.rows.at(-1);
    if (!last) return page;
    const { rows, left } = await this.read(["-n", `${PAGE}`, "--after", last.id]);
    return { ...page, rows: [...page.rows, ...rows], left };
  }
}
