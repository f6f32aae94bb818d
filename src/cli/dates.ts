import { DateTime } from "luxon";

export const DATE_EXAMPLES = "2026-12-01 or 2026-12-01T09:30";

/** An ISO date, or date and time, as epoch milliseconds. With no offset of its own it is in `zone`. */
export function readDate(text: string, zone: string): number | undefined {
  // Luxon alone would take `1200` for a year, and `12:00` for today.
  if (!/^\d{4}-\d\d-\d\d/.test(text)) return undefined;
  const iso = text.replace(/^(.{10}) +/, "$1T").replace(/ +(?=[-+Z])/, "");
  const date = DateTime.fromISO(iso, { zone });
  return date.isValid ? date.toMillis() : undefined;
}

/** `format` is Luxon's. The default is also what a spreadsheet takes for a date. */
export function localTime(time: number, zone: string, format = "yyyy-MM-dd HH:mm:ss"): string {
  return DateTime.fromMillis(time, { zone, locale: "en-US" }).toFormat(format);
}
