// What `usage` hands to the exporter, the web and the commands. Times are epoch milliseconds.
import type { RecordedStatus } from "../facts/facts.ts";
import type { Problem } from "../facts/health.ts";
import type { Tokens } from "../facts/tokens.ts";

export type Status = RecordedStatus | "stale";
export type Role = "lead" | "subagent";
export type PillState = "none" | "done" | "running" | "error";
export type UsageState = "reported" | "collecting" | "unavailable" | "hidden";

export const WINDOWS = ["1h", "24h", "today", "month"] as const;
export type Window = (typeof WINDOWS)[number];
export type Budgets = Partial<Record<Window, number>>;

export interface Usage extends Tokens {
  total: number;
  /** Covers the priced tokens; null when there are none. */
  cost: number | null;
  unpricedTokens: number;
}

/** A sum that keeps priced and unpriced tokens apart. `tally.ts` adds these and turns them into `Usage`. */
export interface Tally {
  priced: Tokens;
  unpriced: Tokens;
  cost: number | null;
}

export interface ModelTally {
  provider: string;
  model: string;
  tally: Tally;
}

export interface SubagentView {
  id: string;
  parent: string;
  depth: number;
  /** Null when unattributed. */
  turn: number | null;
  label: string | null;
  kind: string | null;
  mode: string | null;
  model: string | null;
  modelName: string | null;
  status: Status;
  startedAt: number;
  endedAt: number | null;
  lastActivityAt: number;
  usage: Usage | null;
  usageState: UsageState;
  models: ModelTally[];
}

export interface TurnView {
  /** Null for the group of what belongs to no turn. */
  turn: number | null;
  startedAt: number;
  /** Its subagents' activity included. */
  lastActivityAt: number;
  status: Status;
  lead: Usage | null;
  leadModels: ModelTally[];
  /** The rows' usage plus `unlisted`. */
  subagentTotal: Usage | null;
  /** Subagent usage that no row accounts for. */
  unlisted: Usage | null;
  unlistedModels: ModelTally[];
  /** Oldest first, each followed by its own descendants. */
  subagents: SubagentView[];
}

/** Enough to list, sort and find a root session without summing it. */
export interface SessionHead {
  source: string;
  id: string;
  title: string | null;
  workspace: string | null;
  startedAt: number;
  /** Its subagents' activity included. */
  lastActivityAt: number;
  /** True while a turn or subagent has not ended, even if it is stale. */
  open: boolean;
  turnCount: number;
  subagentCount: number;
}

export interface SessionView extends SessionHead {
  state: PillState;
  /** True when the source's config hides tokens and cost: every usage is then null. */
  hidden: boolean;
  lead: Usage | null;
  subagentTotal: Usage | null;
  /** Oldest first, with the unattributed group last. */
  turns: TurnView[];
  /** The subagents of `turns`, in that order. */
  subagents: SubagentView[];
  /** Why `state` is `error`. */
  problems: Problem[];
}

/** What spend is grouped by. Unknown text is empty. */
export interface SpendKey {
  source: string;
  workspace: string;
  role: Role;
  kind: string;
  provider: string;
  model: string;
}

export interface DailySpend extends SpendKey {
  /** `YYYY-MM-DD` in the configured time zone. */
  day: string;
  tally: Tally;
}

export interface WindowSpend extends SpendKey {
  window: Window;
  tally: Tally;
}

/** All of usage, as of the moment it is asked. */
export interface UsageReader {
  readonly currency: string;
  readonly timezone: string;
  /** Every root session, the most recently active first. */
  heads(): readonly SessionHead[];
  session(head: Pick<SessionHead, "source" | "id">): SessionView | undefined;
  /** Spend by day, of all history or of the last `days` days up to today. */
  daily(days?: number): DailySpend[];
  windows(): WindowSpend[];
  /** The last `count` days, oldest first. */
  lastDays(count: number): string[];
  /** One sentence on where the prices in use come from, for a footer. */
  estimateNote(): string;
}
