// Ids are unbounded and series are not, so only so many sessions, turns and subagents get gauges.
import type { SessionHead, SessionView, SubagentView, TurnView } from "../usage/views.ts";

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

/** False for a session in which nothing runs, so that the clock cannot change its view. */
export function mayRun(head: SessionHead, { staleAfterMs }: DetailLimits, now: number): boolean {
  return head.open && now - head.lastActivityAt < staleAfterMs;
}

export function selectDetail(
  allHeads: readonly SessionHead[],
  viewOf: (head: SessionHead) => SessionView | undefined,
  limits: DetailLimits,
  now: number,
): DetailSelection {
  const { windowMs, maxSubagents: limit } = limits;
  const runs = (head: SessionHead): boolean => mayRun(head, limits, now);
  const heads = allHeads.filter((head) => now - head.lastActivityAt <= windowMs || runs(head));

  const sessions = runningFirst(heads, runs, limit).flatMap((head) => viewOf(head) ?? []);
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
