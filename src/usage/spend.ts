// Sums over all sessions, by day and by window.
import type { Account, Booking, Route } from "./account.ts";
import { DAY_MS, HOUR_MS } from "./calendar.ts";
import type { Family } from "./families.ts";
import { addCharge, addTally, emptyTally } from "./tally.ts";
import type { DailySpend, SpendKey, Tally, Window, WindowSpend } from "./views.ts";

/** A writer's clock may run a little ahead of ours. What is further ahead waits for its time. */
const CLOCK_SKEW_MS = 5 * 60_000;

/** How far our clock may step back before the sliding windows lack charges that were let go. */
export const STEP_BACK_MS = 2 * HOUR_MS;

/** How long a charge is kept by itself. */
export const RECENT_MS = DAY_MS + STEP_BACK_MS;

/** Tallies by spend key and period. */
class Sheet<Period> {
  readonly #rows = new Map<SpendKey, Map<Period, Tally>>();

  tally(key: SpendKey, period: Period): Tally {
    let periods = this.#rows.get(key);
    if (!periods) this.#rows.set(key, (periods = new Map()));
    let tally = periods.get(period);
    if (!tally) periods.set(period, (tally = emptyTally()));
    return tally;
  }

  rows<Row>(rowOf: (key: SpendKey, period: Period, tally: Tally) => Row): Row[] {
    return [...this.#rows].flatMap(([key, periods]) =>
      Array.from(periods, ([period, tally]) => rowOf(key, period, tally)),
    );
  }
}

interface FamilySpend {
  days: { key: SpendKey; day: string; tally: Tally }[];
  /** The accounts that still have single charges. */
  recent: Account[];
}

/** A family is summed once, and again only when a change has replaced it with another. */
export class Spend {
  readonly #keys = new Map<Route, Map<string, SpendKey>>();
  readonly #families = new WeakMap<Family, FamilySpend>();

  daily(families: Iterable<Family>, days: ReadonlySet<string> | undefined): DailySpend[] {
    const sheet = new Sheet<string>();
    for (const family of families) {
      for (const { key, day, tally } of this.#of(family).days) {
        if (days?.has(day) ?? true) addTally(sheet.tally(key, day), tally);
      }
    }
    return sheet.rows((key, day, tally) => ({ day, tally, ...key }));
  }

  windows(families: Iterable<Family>, now: number, today: string): WindowSpend[] {
    const sheet = new Sheet<Window>();
    const monthStart = `${today.slice(0, -2)}01`;
    for (const family of families) {
      const { days, recent } = this.#of(family);
      for (const { key, day, tally } of days) {
        if (day >= monthStart && day <= today) addTally(sheet.tally(key, "month"), tally);
        if (day === today) addTally(sheet.tally(key, "today"), tally);
      }
      for (const account of recent) this.#addRecent(sheet, family, account, now);
    }
    return sheet.rows((key, window, tally) => ({ window, tally, ...key }));
  }

  #addRecent(sheet: Sheet<Window>, family: Family, account: Account, now: number): void {
    account.recent = account.recent.filter((charge) => charge.time > now - RECENT_MS);
    let last: { charge: Booking; key: SpendKey } | undefined;
    for (const charge of account.recent) {
      const age = now - charge.time;
      if (age >= DAY_MS || age < -CLOCK_SKEW_MS) continue;
      if (last?.charge.route !== charge.route || last.charge.origin !== charge.origin) {
        last = { charge, key: this.#key(family, account, charge) };
      }
      addCharge(sheet.tally(last.key, "24h"), charge, charge.cost);
      if (age < HOUR_MS) addCharge(sheet.tally(last.key, "1h"), charge, charge.cost);
    }
  }

  #of(family: Family): FamilySpend {
    let spend = this.#families.get(family);
    if (spend) return spend;
    const accounts = [
      ...(family.root ? [family.root] : []),
      ...family.subagents.map(({ account }) => account),
    ];
    const sheet = new Sheet<string>();
    for (const account of accounts) {
      for (const rollup of account.rollups)
        addTally(sheet.tally(this.#key(family, account, rollup), rollup.day), rollup.tally);
    }
    const days = sheet.rows((key, day, tally) => ({ key, day, tally }));
    this.#families.set(
      family,
      (spend = { days, recent: accounts.filter(({ recent }) => recent.length > 0) }),
    );
    return spend;
  }

  /** There is one object for each key, so keys compare by identity. */
  #key(family: Family, account: Account, booking: Booking): SpendKey {
    const { source } = account;
    const role = account.roleOf(booking);
    const kind = (account !== family.root && account.fact.kind) || "";
    const workspace = family.head.workspace ?? "";
    const group = `${source}\0${workspace}\0${role}\0${kind}`;
    let keys = this.#keys.get(booking.route);
    if (!keys) this.#keys.set(booking.route, (keys = new Map()));
    let key = keys.get(group);
    if (!key) keys.set(group, (key = { source, workspace, role, kind, ...booking.route }));
    return key;
  }
}
