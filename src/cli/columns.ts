// Aligns text by the cells that it takes on a terminal, where a Chinese character takes two.
import measure from "fast-string-truncated-width";
import { printable } from "./terminal.ts";

export const GAP = "  ";

/** A user's text, made safe and cut to `width` cells. */
export function fit(text: string, width: number): string {
  // The library would count a cell for each of these, which take none.
  const safe = printable(text).replace(/[\u200b\u200c\u2060\ufeff]/g, "");
  const { index, truncated } = measure(safe, { limit: width, ellipsis: "…" });
  return truncated ? `${safe.slice(0, index)}…` : safe;
}

function widthOf(text: string): number {
  return measure(text).width;
}

export function widest(texts: readonly string[]): number {
  return texts.reduce((width, text) => Math.max(width, widthOf(text)), 0);
}

function padding(text: string, width: number): string {
  return " ".repeat(Math.max(0, width - widthOf(text)));
}

/** `left` and `right` at the two ends of a line of `width` cells. */
export function spread(left: string, right: string, width: number): string {
  return right ? left + GAP + padding(left + GAP + right, width) + right : left;
}

/** One line for each row. `align` has an `l` or `r` for each column, and a column with no text is dropped. */
export function columns(rows: readonly (readonly string[])[], align: string): string[] {
  const widths = Array.from(align, (_, column) => widest(rows.map((row) => row[column] ?? "")));
  return rows.map((row) =>
    widths
      .flatMap((width, column) => {
        const text = row[column] ?? "";
        if (width === 0) return [];
        return align[column] === "r" ? padding(text, width) + text : text + padding(text, width);
      })
      .join(GAP)
      .trimEnd(),
  );
}
