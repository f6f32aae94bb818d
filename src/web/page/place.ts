import * as v from "valibot";
import { wholeNumber } from "../query.ts";

export const TURNS_AT_ONCE = 50;

/** Where the reader is. All of it is in the URL, so every view can be linked to. */
export const PlaceQuery = v.object({
  q: v.optional(v.string()),
  page: v.optional(wholeNumber("page", 1, 1_000_000)),
  source: v.optional(v.string()),
  session: v.optional(v.string()),
  /** How many of the newest turns to show. */
  turns: v.optional(wholeNumber("turns", 1, 1_000_000)),
  /** Set when the page picked the session, not the reader. A narrow screen then stays on the list. */
  preview: v.optional(v.string()),
});

export type Place = v.InferOutput<typeof PlaceQuery>;

/** Relative, so that the page also works under a proxy's path prefix. */
export function link(place: Place): string {
  const given = Object.entries(place).filter(([, value]) => value);
  return `?${new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)]))}`;
}
