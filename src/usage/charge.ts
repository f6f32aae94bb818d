import type { InstallFact, SessionFact, SnapshotFact } from "../facts/facts.ts";
import type { Tokens } from "../facts/tokens.ts";
import type { PriceRequest } from "../pricing/types.ts";

/** A dated part of a turn's snapshots, ready to be priced. */
export interface Share extends PriceRequest, Tokens {
  /** The lead, a subagent by id, or subagent usage that no task accounts for. */
  owner: "lead" | "unlisted" | { subagent: string };
}

/** All that is known of one turn whose usage comes as snapshots. */
export interface SnapshotTurn {
  /** Every increase that the ledger kept, in the order it recorded them. */
  snapshots: readonly SnapshotFact[];
  root: SessionFact;
  subagents: readonly SessionFact[];
  install: InstallFact | undefined;
}
