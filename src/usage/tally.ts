import { addTokens, noTokens, totalOf, type Tokens } from "../facts/tokens.ts";
import type { Tally, Usage } from "./views.ts";

export function emptyTally(): Tally {
  return { priced: noTokens(), unpriced: noTokens(), cost: null };
}

export function addCharge(tally: Tally, tokens: Tokens, cost: number | null): void {
  addTokens(cost === null ? tally.unpriced : tally.priced, tokens);
  if (cost !== null) tally.cost = (tally.cost ?? 0) + cost;
}

export function addTally(sum: Tally, more: Tally): void {
  addTokens(sum.unpriced, more.unpriced);
  if (more.cost !== null) addCharge(sum, more.priced, more.cost);
}

/** Drops the noise of summing floats. No price list is finer than this. */
export function roundCost(cost: number): number {
  return Math.round(cost * 1e10) / 1e10;
}

export function toUsage({ priced, unpriced, cost }: Tally): Usage {
  return {
    input: priced.input + unpriced.input,
    output: priced.output + unpriced.output,
    cacheRead: priced.cacheRead + unpriced.cacheRead,
    cacheWrite: priced.cacheWrite + unpriced.cacheWrite,
    total: totalOf(priced) + totalOf(unpriced),
    cost: cost === null ? null : roundCost(cost),
    unpricedTokens: totalOf(unpriced),
  };
}

/** Null for no rows: nothing reported is not the same as zero. */
export function sumUsage(rows: readonly { tally: Tally }[]): Usage | null {
  if (rows.length === 0) return null;
  const sum = emptyTally();
  for (const row of rows) addTally(sum, row.tally);
  return toUsage(sum);
}

/** Sums the rows that share a key. Each group keeps the other fields of its first row. */
export function groupTallies<Row extends { tally: Tally }>(
  rows: Iterable<Row>,
  keyOf: (row: Row) => string,
): Row[] {
  const groups = new Map<string, Row>();
  for (const row of rows) {
    const key = keyOf(row);
    let group = groups.get(key);
    if (!group) groups.set(key, (group = { ...row, tally: emptyTally() }));
    addTally(group.tally, row.tally);
  }
  return [...groups.values()];
}
