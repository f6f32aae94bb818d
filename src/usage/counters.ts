import { addTokens, BUCKETS, noTokens, totalOf, type Tokens } from "../facts/tokens.ts";
import { HOUR_MS } from "./calendar.ts";
import type { Role } from "./views.ts";

export interface Counted extends Tokens {
  role: Role;
  model: string;
  time: number;
  cost: number | null;
}

export interface Counter {
  source: string;
  role: Role;
  model: string;
  tokens: Tokens;
  cost: number | null;
}

function counterIn(counters: Map<string, Counter>, source: string, role: Role, model: string): Counter {
  const key = `${source}\0${role}\0${model}`;
  let counter = counters.get(key);
  if (!counter) counters.set(key, (counter = { source, role, model, tokens: noTokens(), cost: null }));
  return counter;
}

function add(counters: Map<string, Counter>, source: string, counted: Counted): void {
  const counter = counterIn(counters, source, counted.role, counted.model);
  addTokens(counter.tokens, counted);
  if (counted.cost !== null) counter.cost = (counter.cost ?? 0) + counted.cost;
}

function sum(items: readonly Counted[], amountOf: (item: Counted) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

/** Usage as it happens, for `rate()`. Counters start at 0 and never take history or fall. */
export class Counters {
  readonly #now: () => number;
  readonly #counters = new Map<string, Counter>();

  constructor(now: () => number) {
    this.#now = now;
  }

  all(): Iterable<Counter> {
    return this.#counters.values();
  }

  /** Takes a call that the ledger has just seen for the first time. */
  addCall(source: string, call: Counted): void {
    if (this.#isFresh(call)) add(this.#counters, source, call);
  }

  /**
   * Takes the growth of a turn whose shares were derived again. New evidence also moves tokens between
   * buckets, models and roles, so only the growth of the whole is taken, from the parts that rose.
   */
  addGrowth(source: string, before: readonly Counted[], after: readonly Counted[]): void {
    const [freshBefore, freshAfter] = [before.filter(this.#isFresh), after.filter(this.#isFresh)];
    const growthOf = (amountOf: (item: Counted) => number): number =>
      Math.min(
        sum(after, amountOf) - sum(before, amountOf),
        sum(freshAfter, amountOf) - sum(freshBefore, amountOf),
      );
    let tokens = growthOf(totalOf);
    if (tokens <= 0) return;
    let cost = Math.max(
      0,
      growthOf((item) => item.cost ?? 0),
    );

    const [earlier, later] = [new Map<string, Counter>(), new Map<string, Counter>()];
    for (const item of freshBefore) add(earlier, source, item);
    for (const item of freshAfter) add(later, source, item);
    for (const { role, model, ...now } of later.values()) {
      const was = counterIn(earlier, source, role, model);
      const counter = counterIn(this.#counters, source, role, model);
      for (const bucket of BUCKETS) {
        const rise = Math.min(tokens, Math.max(0, now.tokens[bucket] - was.tokens[bucket]));
        counter.tokens[bucket] += rise;
        tokens -= rise;
      }
      if (now.cost === null) continue;
      const rise = Math.min(cost, Math.max(0, now.cost - (was.cost ?? 0)));
      counter.cost = (counter.cost ?? 0) + rise;
      cost -= rise;
    }
  }

  readonly #isFresh = ({ time }: Counted): boolean => Math.abs(this.#now() - time) < HOUR_MS;
}
