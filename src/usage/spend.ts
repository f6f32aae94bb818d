// Sums over all sessions, by day and by window.
import type { Account, Booking, Route } from "./account.ts";
import { DAY_MS, HOUR_MS } from "./calendar.ts";
import type { Family } from "./families.ts";
import { addCharge, addTally, emptyTally } from "./tally.ts";
import type { DailySpend, SpendKey, Tally, Window, WindowSpend } from "./views.ts";

/** Tallies by spend key and period. */
class Sheet<Period> {
  readonly #rows = new Map<string, Map<Route, { key: SpendKey; periods: Map<Period, Tally> }>>();

  tally(family: Family, account: Account, booking: Booking, period: Period): Tally {
    const role = account.roleOf(booking);
    const kind = (account !== family.root && account.fact.kind) || "";
    const workspace = family.head.workspace ?? "";
    const group = `${account.source}\0${workspace}\0${role}\0${kind}`;
    let routes = this.#rows.get(group);
    if (!routes) this.#rows.set(group, (routes = new Map()));
    let row = routes.get(booking.route);
    if (!row) {
      row = { key: { source: account.source, workspace, role, kind, ...booking.route }, periods: new Map() };
      routes.set(booking.route, row);
    }
    let tally = row.periods.get(period);
    if (!tally) row.periods.set(period, (tally = emptyTally()));
    return tally;
  }

  *entries(): Generator<[SpendKey, Period, Tally]> {
    for (const routes of this.#rows.values()) {
      for (const { key, periods } of routes.values()) {
        for (const [period, tally] of periods) yield [key, period, tally];
      }
    }
  }
}

function eachAccount(families: Iterable<Family>, visit: (family: Family, account: Account) => void): void {
  for (const family of families) {
    if (family.root) visit(family, family.root);
    for (const { account } of family.subagents) visit(family, account);
  }
}

export function dailySpend(families: Iterable<Family>, days: ReadonlySet<string> | undefined): DailySpend[] {
  const sheet = new Sheet<string>();
  eachAccount(families, (family, account) => {
    for (const rollup of account.rollups) {
      if (days?.has(rollup.day) ?? true)
        addTally(sheet.tally(family, account, rollup, rollup.day), rollup.tally);
    }
  });
  return Array.from(sheet.entries(), ([key, day, tally]) => ({ ...key, day, tally }));
}

/** A writer's clock may run a little ahead of ours. What is further ahead waits for its time. */
const CLOCK_SKEW_MS = 5 * 60_000;

/** How far our clock may step back before the sliding windows lack charges that were let go. */
export const STEP_BACK_MS = 2 * HOUR_MS;

/** How long a charge is kept by itself. */
export const RECENT_MS = DAY_MS + STEP_BACK_MS;

export function windowSpend(families: Iterable<Family>, now: number, today: string): WindowSpend[] {
  const sheet = new Sheet<Window>();
  const monthStart = `${today.slice(0, -2)}01`;
  eachAccount(families, (family, account) => {
    for (const rollup of account.rollups) {
      if (rollup.day < monthStart || rollup.day > today) continue;
      addTally(sheet.tally(family, account, rollup, "month"), rollup.tally);
      if (rollup.day === today) addTally(sheet.tally(family, account, rollup, "today"), rollup.tally);
    }
    if (account.recent.some((charge) => charge.time <= now - RECENT_MS)) {
      account.recent = account.recent.filter((charge) => charge.time > now - RECENT_MS);
    }
    for (const charge of account.recent) {
      const age = now - charge.time;
      if (age >= DAY_MS || age < -CLOCK_SKEW_MS) continue;
      addCharge(sheet.tally(family, account, charge, "24h"), charge, charge.cost);
      if (age < HOUR_MS) addCharge(sheet.tally(family, account, charge, "1h"), charge, charge.cost);
    }
  });
  return Array.from(sheet.entries(), ([key, window, tally]) => ({ ...key, window, tally }));
}
