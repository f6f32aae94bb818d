import { DateTime } from "luxon";
import { UserError } from "../facts/errors.ts";
import { DATE_EXAMPLES, localTime, readDate } from "./dates.ts";
import type { Flags } from "./resolve-settings.ts";
import { kind, parseValue, readDuration } from "./values.ts";

/** From `since` (inclusive) to `until` (exclusive). */
export interface Span {
  since: number | undefined;
  until: number | undefined;
}

function readInstant(text: string, zone: string, now: number): number | undefined {
  const daysAgo = ["today", "yesterday"].indexOf(text.toLowerCase());
  if (daysAgo >= 0)
    return DateTime.fromMillis(now, { zone }).minus({ days: daysAgo }).startOf("day").toMillis();
  const duration = readDuration(text);
  return duration === undefined ? readDate(text, zone) : Math.max(0, now - duration);
}

/** Reads `--since` and `--until`. */
export function spanOf(flags: Flags, zone: string, now: number): Span {
  const instant = kind(
    `a duration such as 2h or 7d, today, yesterday, or a date such as ${DATE_EXAMPLES}`,
    (text) => readInstant(text, zone, now),
  );
  const [since, until] = ["since", "until"].map((flag) =>
    flags.has(flag) ? parseValue(instant, flags.get(flag), `--${flag}`) : undefined,
  );
  if (since !== undefined && until !== undefined && since >= until) {
    const [from, to] = [since, until].map((time) => localTime(time, zone));
    throw new UserError(`--until (${to}) must be later than --since (${from}); a date means its midnight`, 2);
  }
  return { since, until };
}

/** ` from 2026-12-01 00:00 up to 2026-12-02 00:00 (Asia/Shanghai)`, or nothing for all of history. */
export function spanText({ since, until }: Span, zone: string): string {
  const bound = (word: string, time: number | undefined): string =>
    time === undefined ? "" : ` ${word} ${localTime(time, zone, "yyyy-MM-dd HH:mm")}`;
  const bounds = bound("from", since) + bound("up to", until);
  return bounds && `${bounds} (${zone})`;
}
