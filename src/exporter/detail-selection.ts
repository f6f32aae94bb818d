// Ids are unbounded and series are not, so only so many sessions, turns and subagents get gauges.
import type { SessionHead, SessionView, SubagentView, TurnView, UsageReader } from "../usage/views.ts";

export interface DetailLimits {
  windowMs: number;
  /** Also the most turns, and the most sessions. */
  maxSubagents: number;
  staleAfterMs: number;
}

export interface DetailSelection {
  sessions: SessionView[];
  turns: { session: SessionView; turn: TurnView }[];
  subagents: { session: SessionView; subagent: SubagentView }[];
  omitted: Record<"session" | "turn" | "subagent", number>;
}

function runningFirst<Item>(items: readonly Item[], runs: (item: Item) => boolean, limit: number): Item[] {
  return [...items.filter(runs), ...items.filter((item) => !runs(item))].slice(0, limit);
}

function isRunning({ status }: TurnView | SubagentView): boolean {
  return status === "running";
}

export function selectDetail(usage: UsageReader, limits: DetailLimits, now: number): DetailSelection {
  const { windowMs, maxSubagents: limit, staleAfterMs } = limits;
  const mayRun = (head: SessionHead): boolean => head.open && now - head.lastActivityAt < staleAfterMs;
  const heads = usage.heads().filter((head) => now - head.lastActivityAt <= windowMs || mayRun(head));

  const sessions = runningFirst(heads, mayRun, limit).flatMap((head) => usage.session(head) ?? []);
  const allTurns = sessions.flatMap((session) =>
    session.turns.toReversed().map((turn) => ({ session, turn })),
  );
  const turns = runningFirst(
    allTurns,
    ({ turn }) => isRunning(turn) || turn.subagents.some(isRunning),
    limit,
  );
  // Only from those turns, so that every row has its turn's gauges above it.
  const candidates = turns.flatMap(({ session, turn }) =>
    turn.subagents.toReversed().map((subagent) => ({ session, subagent })),
  );
  const subagents = runningFirst(candidates, ({ subagent }) => isRunning(subagent), limit);

  const numbered = turns.filter(({ turn }) => turn.turn !== null).length;
  const omitted = {
    session: heads.length - sessions.length,
    turn: 0 - numbered,
    subagent: 0 - subagents.length,
  };
  for (const head of heads) {
    omitted.turn += head.turnCount;
    omitted.subagent += head.subagentCount;
  }
  return { sessions, turns, subagents, omitted };
}
