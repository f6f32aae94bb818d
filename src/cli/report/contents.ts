import type { SessionView, Usage, UsageReader } from "../../usage/views.ts";
import type { Span } from "../span.ts";
import type { Grouping, SpendGroup } from "./groups.ts";

export interface Warning {
  /** Both are null for a warning about the whole report. */
  source: string | null;
  path: string | null;
  message: string;
}

/** What a report holds, in whichever format it is written. */
export interface Report {
  usage: UsageReader;
  span: Span;
  /** True when `--session` picked one. */
  oneSession: boolean;
  /** Null when no usage was reported. */
  totals: Usage | null;
  subagentTotal: Usage | null;
  /** Set by `--by`, and then shown in place of the sessions. */
  grouped: { by: Grouping; groups: SpendGroup[] } | null;
  /** The folders that were read. */
  locations: string[];
  warnings: Warning[];
  /** Advice for a person, which goes to stderr only. */
  hints: string[];
}

/** The most recently active first. Each view is made only when it is needed. */
export function* sessionsOf(usage: UsageReader, limit?: number): Generator<SessionView> {
  for (const head of usage.heads().slice(0, limit)) {
    const session = usage.session(head);
    if (session) yield session;
  }
}
