import { BUCKETS, type Bucket } from "../facts/tokens.ts";
import type { Tally } from "../usage/views.ts";

const MAX_TEXT_CHARACTERS = 120;

export const TOKEN_TYPES: Record<Bucket, string> = {
  input: "input",
  output: "output",
  cacheRead: "cache_read",
  cacheWrite: "cache_write",
};

/** Cuts between characters, never inside one. */
export function cut(text: string): string {
  if (text.length <= MAX_TEXT_CHARACTERS) return text;
  return Array.from(text.slice(0, 2 * MAX_TEXT_CHARACTERS))
    .slice(0, MAX_TEXT_CHARACTERS)
    .join("");
}

/** What a user wrote, as far as it may go into a label. */
export function textLabel(text: string | null, allowed: boolean): string {
  return allowed && text !== null ? cut(text) : "";
}

/** An empty bucket has no series. */
export function eachBucket(
  tally: Tally,
  visit: (tokenType: string, priced: string, tokens: number) => void,
): void {
  for (const bucket of BUCKETS) {
    if (tally.priced[bucket] > 0) visit(TOKEN_TYPES[bucket], "true", tally.priced[bucket]);
    if (tally.unpriced[bucket] > 0) visit(TOKEN_TYPES[bucket], "false", tally.unpriced[bucket]);
  }
}
