import { DateTime } from "luxon";

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

const QUARTER_HOUR_MS = HOUR_MS / 4;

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
    for (let day = this.#day(time); names.length < count; day = this.#day(day.start - 1)) {
      if (day.name !== names[0]) names.unshift(day.name);
    }
    return names;
  }

  #day(time: number): Day {
    const utcDay = Math.floor(time / DAY_MS);
    let days = this.#daysByUtcDay.get(utcDay);
    if (!days) this.#daysByUtcDay.set(utcDay, (days = []));
    for (const day of days) if (time >= day.start && time < day.end) return day;
    const local = this.#local(time);
    const name = local.toISODate() ?? "";
    const [start, end] = [local.startOf("day").toMillis(), local.endOf("day").toMillis() + 1];
    const day = { name, start: Math.min(start, time), end: Math.max(end, time + 1) };
    // Where midnight comes twice, the bounds that the zone gives can take in an hour of another day.
    while (this.#local(day.start).toISODate() !== name)
      day.start = Math.min(day.start + QUARTER_HOUR_MS, time);
    while (this.#local(day.end - 1).toISODate() !== name)
      day.end = Math.max(day.end - QUARTER_HOUR_MS, time + 1);
    days.push(day);
    return day;
  }

  #local(time: number): DateTime {
    return DateTime.fromMillis(time, { zone: this.#zone, locale: "en-US" });
  }
}
