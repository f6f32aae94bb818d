// The public JSON shape of a session, shared by `report --json` and the API. Times are ISO 8601.
import { toUsage } from "./tally.ts";
import type { PillState, SessionView, Status, SubagentView, TurnView, Usage } from "./views.ts";

export interface SubagentJson {
  id: string;
  parent: string;
  depth: number;
  turn: number | null;
  label: string | null;
  kind: string | null;
  model: string | null;
  modelName: string | null;
  status: Status;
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

function turnJson({ turn, startedAt, status, lead, subagentTotal }: TurnView): TurnJson {
  return { turn, startedAt: isoTime(startedAt), status, lead, subagentTotal };
}

export function sessionJson(session: SessionView): SessionJson {
  const { source, id, title, workspace, state, lead, subagentTotal } = session;
  return {
    source,
    id,
    title,
    workspace,
    state,
    lastActivityAt: isoTime(session.lastActivityAt),
    lead,
    subagentTotal,
    turns: session.turns.map(turnJson),
    subagents: session.subagents.map(subagentJson),
  };
}
