import type { SessionFact, SnapshotFact, TurnFact } from "../facts/facts.ts";
import type { Tokens } from "../facts/tokens.ts";
import { addCharge, emptyTally } from "./tally.ts";
import type { Role, Tally } from "./views.ts";

/** There is one object for each pair, so routes compare by identity. */
export interface Route {
  provider: string;
  model: string;
}

/** Where usage is booked within one session. */
export interface Booking {
  route: Route;
  /** The key of the turn. */
  turn: string | null;
  /** `unlisted` is subagent usage that sits with the root because no task accounts for it. */
  origin: "call" | "share" | "unlisted";
}

/** A priced call, or a priced share of a snapshot. */
export interface Charge extends Booking, Tokens {
  time: number;
  cost: number | null;
}

export interface Rollup extends Booking {
  day: string;
  tally: Tally;
}

/** One session's own usage, summed as far as every view allows. */
export class Account {
  readonly source: string;
  fact: SessionFact;
  turns: Map<string, TurnFact> | undefined;
  /** By turn key. */
  snapshots: Map<string, SnapshotFact[]> | undefined;
  rollups: Rollup[] = [];
  /** The charges that a sliding window may still need one by one. */
  recent: Charge[] = [];

  constructor(source: string, fact: SessionFact) {
    this.source = source;
    this.fact = fact;
  }

  roleOf({ origin }: Booking): Role {
    return this.fact.parent === null && origin !== "unlisted" ? "lead" : "subagent";
  }

  book(charge: Charge, day: string): void {
    const { route, turn, origin } = charge;
    // Charges come turn by turn, so only the last turn's rollups are searched. A twin does no harm.
    let index = this.rollups.length;
    let rollup: Rollup | undefined;
    do rollup = this.rollups[--index];
    while (
      rollup?.turn === turn &&
      (rollup.route !== route || rollup.day !== day || rollup.origin !== origin)
    );
    if (rollup?.turn !== turn)
      this.rollups.push((rollup = { route, turn, origin, day, tally: emptyTally() }));
    addCharge(rollup.tally, charge, charge.cost);
  }

  dropShares(turn: string): void {
    const stays = (booking: Booking): boolean => booking.origin === "call" || booking.turn !== turn;
    this.rollups = this.rollups.filter(stays);
    this.recent = this.recent.filter(stays);
  }
}
