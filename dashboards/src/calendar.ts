// Dates in the collector's time zone. PromQL's calendar is UTC, and the browser's zone may be a third.
import { lastValue } from "./last-known.ts";
import { firstOf, MACHINES, maxBy, relabel, select, withLabel } from "./promql.ts";

const DAY_SECONDS = 86_400;
const OFFSET = "agent_exporter_utc_offset_seconds";
const IN_ZONE = 'timezone="$timezone"';

/** One series for each of the last `count` days, with its date in `day`. */
export function lastDays(count: number): string {
  const now = `time() + ${firstOf(`max(${select(OFFSET, MACHINES, IN_ZONE)})`, `max(${lastValue(OFFSET, IN_ZONE)})`)}`;
  const ago = Array.from({ length: count }, (_, days) => withLabel(`vector(${days})`, "ago", `${days}`));
  const times = `(${now}) - on () group_right () ${DAY_SECONDS} * ${firstOf(...ago)}`;
  // Six digits, which no store prints with an exponent.
  const digits = `(year(${times}) - 2000) * 10000 + month(${times}) * 100 + day_of_month(${times})`;
  const dates = relabel(`count_values("digits", ${digits})`, "day", "digits", {
    "(..)(..)(..)": "20$1-$2-$3",
  });
  return maxBy("day", dates);
}
