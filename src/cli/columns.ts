// Aligns text by the cells that it takes on a terminal, where a Chinese character takes two.
import cliTruncate from "cli-truncate";
import stringWidth from "string-width";
import { printable } from "./terminal.ts";

export const GAP = "  ";

/** A user's text, made safe and cut to `width` cells. */
export function fit(text: string, width: number): string {
  return cliTruncate(printable(text), width);
}

export function widest(texts: readonly string[]): number {
  return texts.reduce((width, text) => Math.max(width, stringWidth(text)), 0);
}

function padding(text: string, width: number): string {
  return " ".repeat(Math.max(0, width - stringWidth(text)));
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
