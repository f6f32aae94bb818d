import { DateTime } from "luxon";

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

interface Day {
  name: string;
  start: number;
  end: number;
}

/** Names the day of an instant in one time zone. Zone rules are slow to consult, so days are remembered. */
export class Calendar {
  readonly #zone: string;
  readonly #daysByUtcDay = new Map<number, Day[]>();

  constructor(zone: string) {
    this.#zone = zone;
  }

  /** `YYYY-MM-DD`. */
  dayOf(time: number): string {
    return this.#day(time).name;
  }

  /** The `count` days that end with the day of `time`, oldest first. */
  daysUpTo(time: number, count: number): string[] {
    const names: string[] = [];
    for (let day = this.#day(time); names.length < count; day = this.#day(day.start - 1))
      names.unshift(day.name);
    return names;
  }

  #day(time: number): Day {
    const utcDay = Math.floor(time / DAY_MS);
    let days = this.#daysByUtcDay.get(utcDay);
    if (!days) this.#daysByUtcDay.set(utcDay, (days = []));
    for (const day of days) if (time >= day.start && time < day.end) return day;
    const local = DateTime.fromMillis(time, { zone: this.#zone, locale: "en-US" });
    const day = {
      name: local.toISODate() ?? "",
      // Where clocks go back at midnight, an hour lies outside the bounds that the zone gives.
      start: Math.min(time, local.startOf("day").toMillis()),
      end: Math.max(time, local.endOf("day").toMillis()) + 1,
    };
    days.push(day);
    return day;
  }
}
