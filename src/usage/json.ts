// The public JSON shape of a session, shared by `report --json` and the API. Times are ISO 8601.
import { emptyTally, toUsage } from "./tally.ts";
import type { PillState, SessionView, Status, SubagentView, TurnView, Usage } from "./views.ts";

export interface SubagentJson extends Pick<
  SubagentView,
  "id" | "parent" | "depth" | "turn" | "label" | "kind" | "model" | "modelName" | "status"
> {
  startedAt: string;
  endedAt: string | null;
  usage: Usage | null;
  models: { provider: string; model: string; usage: Usage }[];
}

export interface TurnJson {
  turn: number | null;
  startedAt: string;
  status: Status;
  lead: Usage | null;
  subagentTotal: Usage | null;
}

export interface SessionJson {
  source: string;
  id: string;
  title: string | null;
  workspace: string | null;
  state: PillState;
  lastActivityAt: string;
  lead: Usage | null;
  subagentTotal: Usage | null;
  turns: TurnJson[];
  subagents: SubagentJson[];
}

export function isoTime(time: number): string {
  return new Date(time).toISOString();
}

function subagentJson(subagent: SubagentView): SubagentJson {
  const { id, parent, depth, turn, label, kind, model, modelName, status, startedAt, endedAt } = subagent;
  return {
    id,
    parent,
    depth,
    turn,
    label,
    kind,
    model,
    modelName,
    status,
    startedAt: isoTime(startedAt),
    endedAt: endedAt === null ? null : isoTime(endedAt),
    usage: subagent.usage,
    models: subagent.models.map((row) => ({
      provider: row.provider,
      model: row.model,
      usage: toUsage(row.tally),
    })),
  };
}

/** With no subagents their total is known, and is zero. Null is for usage that is not known. */
function subagentTotalOf(
  { subagents, subagentTotal }: SessionView | TurnView,
  complete: boolean,
): Usage | null {
  return subagentTotal ?? (subagents.length === 0 && complete ? toUsage(emptyTally()) : null);
}

function turnJson(view: TurnView, complete: boolean): TurnJson {
  const { turn, startedAt, status, lead } = view;
  return {
    turn,
    startedAt: isoTime(startedAt),
    status,
    lead,
    subagentTotal: subagentTotalOf(view, complete),
  };
}

export function sessionJson(session: SessionView): SessionJson {
  const { source, id, title, workspace, state, lead } = session;
  const complete = !session.hidden && state !== "error";
  return {
    source,
    id,
    title,
    workspace,
    state,
    lastActivityAt: isoTime(session.lastActivityAt),
    lead,
    subagentTotal: subagentTotalOf(session, complete),
    turns: session.turns.map((turn) => turnJson(turn, complete)),
    subagents: session.subagents.map(subagentJson),
  };
}
