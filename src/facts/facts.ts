// What readers say and the ledger keeps. Times are epoch milliseconds.
import type { Tokens } from "./tokens.ts";

export type Ending =
  | "completed"
  | "failed"
  | "cancelled"
  | "timed_out"
  | "capped"
  | "interrupted"
  | "unknown";

/** `stale` is never stored: it follows from the clock. */
export type RecordedStatus = "running" | Ending;

/** A root conversation or a subagent. A null field means "not known here" and never erases a value. */
export interface SessionFact {
  id: string;
  /** Set for subagents only. A conversation that the user forked is a root. */
  parent: string | null;
  /** The depth that the source states. It matters only while an ancestor is missing. */
  depth: number;
  /** The key of the root's turn that started this subagent; null leaves it to `createdAt`. */
  turn: string | null;
  /** The id of the {@link InstallFact} whose config applies. */
  install: string | null;
  createdAt: number;
  lastActivityAt: number;
  endedAt: number | null;
  /** A root's title, or a subagent's label. */
  label: string | null;
  workspace: string | null;
  kind: string | null;
  mode: string | null;
  model: string | null;
  status: RecordedStatus;
  /**
   * How far along the evidence is. The account that is furthest along wins, so an older copy never sets
   * a status back. It is negative for hearsay, such as a parent's mention of a child.
   */
  progress: number;
  /** The version of the fold that made this. A higher one replaces the session's turns and calls. */
  fold: number;
  /** Rises when more of a fork's log proves inherited. Higher replaces; lower is ignored. */
  cut: number;
}

/** One request to a root session. An ended turn never goes back to `running`. */
export interface TurnFact {
  session: string;
  key: string;
  /** Null where the source has no numbers: turns are then numbered by start time, then key. */
  number: number | null;
  startedAt: number;
  lastActivityAt: number;
  status: RecordedStatus;
}

export type CallPurpose = "response" | "compaction" | "failed_attempt";

/** One model request that reported its usage. */
export interface CallFact extends Tokens {
  session: string;
  /** Unique within the session, and the same in every copy and conversion of its log. */
  key: string;
  /** The key of the session's own turn. */
  turn: string | null;
  time: number;
  provider: string;
  model: string;
  purpose: CallPurpose;
}

/**
 * A cumulative figure within a root's turn, as of `time`. Each number only ever rises, which is why
 * `prompt` includes the cached tokens: learning of a cache hit must not lower anything.
 */
export interface SnapshotFact {
  session: string;
  turn: string;
  /**
   * `model`: the turn's use of one model. `turn`: its use of all, where the models do not add up to that.
   * `lead`, `subagents`: its two shares. `task`: one subagent. `responses`: the part of the lead's share
   * that is known call by call, on one model.
   */
  scope: "model" | "turn" | "lead" | "subagents" | "task" | "responses";
  /** The model id as the provider reported it, the subagent's id, the lead's model name, or empty. */
  subject: string;
  time: number;
  prompt: number;
  cacheRead: number;
  output: number;
  /** `prompt + output`, or more where the source stores only a total. */
  total: number;
}

/** Rates per million tokens, as a source's own config states them. */
export interface DeclaredPrice {
  currency: string;
  input: number;
  output: number;
  cacheRead: number;
}

export interface ModelFact {
  /** The name that the source's sessions use. */
  name: string;
  displayName: string | null;
  /** The id that is sent to the provider. */
  id: string;
  /** The route, as pricing knows it; empty when the endpoint is nobody's that we know. */
  provider: string;
  price: DeclaredPrice | null;
}

/** What one installation's config says. Models merge by name, so a removed entry still names history. */
export interface InstallFact {
  id: string;
  hidesUsage: boolean;
  models: ModelFact[];
}

/** Where a reader stands in one log or table. Only its reader can interpret it. */
export interface Cursor {
  key: string;
  /** Short, and loaded for every cursor at start: enough to tell whether anything changed. */
  mark: string;
  /** Loaded only to go on reading. It never holds message text. */
  state: string;
}

/** Facts and the cursors that they bring up to date. A batch is stored whole or not at all. */
export interface Batch {
  sessions: SessionFact[];
  turns: TurnFact[];
  calls: CallFact[];
  snapshots: SnapshotFact[];
  installs: InstallFact[];
  cursors: Cursor[];
}

export function emptyBatch(): Batch {
  return { sessions: [], turns: [], calls: [], snapshots: [], installs: [], cursors: [] };
}
