import { DateTime } from "luxon";

export const DATE_EXAMPLES = "2026-12-01 or 2026-12-01T09:30";

/**
 * A date, year first, or a date and time, as epoch milliseconds. With no offset of its own it is in `zone`.
 * Luxon alone would take `1200` for a year and `12:00` for today, and refuse `2026/1/5 9:30`.
 */
export function readDate(text: string, zone: string): number | undefined {
  const [, day, clock] = /^(\d{4}[-/]\d\d?[-/]\d\d?)(?:[T ] *(\S.*))?$/.exec(text) ?? [];
  if (!day) return undefined;
  const isoDay = day.replace(/[-/](\d+)/g, (_, part: string) => `-${part.padStart(2, "0")}`);
  const iso = clock ? `${isoDay}T${clock.replace(/^\d:/, "0$&").replace(/ +(?=[-+Z])/, "")}` : isoDay;
  const date = DateTime.fromISO(iso, { zone });
  return date.isValid ? date.toMillis() : undefined;
}

/** `format` is Luxon's. The default is also what a spreadsheet takes for a date. */
export function localTime(time: number, zone: string, format = "yyyy-MM-dd HH:mm:ss"): string {
  return DateTime.fromMillis(time, { zone, locale: "en-US" }).toFormat(format);
}
