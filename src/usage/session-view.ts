// Attributes a family's usage to turns and subagents.
import type { InstallFact, RecordedStatus, TurnFact } from "../facts/facts.ts";
import type { Problem } from "../facts/health.ts";
import type { Rollup, Route } from "./account.ts";
import type { Family, Member } from "./families.ts";
import { addTally, emptyTally, sumUsage } from "./tally.ts";
import type { ModelTally, PillState, SessionView, Status, SubagentView, TurnView } from "./views.ts";

export interface ViewContext {
  /** What is open and has been silent since this time is stale. */
  staleBefore: number;
  /** Turns and subagents with no activity in this span are left out. */
  since: number;
  until: number;
  install: InstallFact | undefined;
  problems: Problem[];
}

/** What gathers under one turn, or under none. */
interface Group {
  fact: TurnFact | undefined;
  number: number | null;
  lead: Rollup[];
  unlisted: Rollup[];
  subagents: SubagentView[];
}

function byModel(rollups: readonly Rollup[]): ModelTally[] {
  const models = new Map<Route, ModelTally>();
  for (const { route, tally } of rollups) {
    let sum = models.get(route);
    if (!sum)
      models.set(route, (sum = { provider: route.provider, model: route.model, tally: emptyTally() }));
    addTally(sum.tally, tally);
  }
  return [...models.values()].sort((a, b) => compare(a.model, b.model) || compare(a.provider, b.provider));
}

function compare(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

function statusOf(recorded: RecordedStatus, lastActivityAt: number, context: ViewContext): Status {
  return recorded === "running" && lastActivityAt <= context.staleBefore ? "stale" : recorded;
}

function newGroup(fact: TurnFact | undefined, number: number | null): Group {
  return { fact, number, lead: [], unlisted: [], subagents: [] };
}

function turnGroups({ root }: Family): Group[] {
  return [...(root?.turns?.values() ?? [])]
    .sort((a, b) => (a.number ?? 0) - (b.number ?? 0) || a.startedAt - b.startedAt || compare(a.key, b.key))
    .map((fact, index) => newGroup(fact, fact.number ?? index + 1));
}

/** A parent that waits for its subagent writes nothing, so activity below counts as its own. */
function activityOf(subagents: readonly Member[]): Map<Member, number> {
  const activity = new Map<Member, number>();
  for (const member of subagents.toReversed()) {
    const latest = Math.max(activity.get(member) ?? 0, member.account.fact.lastActivityAt);
    activity.set(member, latest);
    if (member.above) activity.set(member.above, Math.max(activity.get(member.above) ?? 0, latest));
  }
  return activity;
}

function subagentView(
  member: Member,
  turn: number | null,
  lastActivityAt: number,
  context: ViewContext,
): SubagentView {
  const { fact, rollups } = member.account;
  const status = statusOf(fact.status, lastActivityAt, context);
  const models = byModel(rollups);
  const absence = status === "running" ? "collecting" : "unavailable";
  return {
    id: fact.id,
    parent: fact.parent ?? "",
    depth: member.depth,
    turn,
    label: fact.label,
    kind: fact.kind,
    mode: fact.mode,
    model: fact.model,
    modelName: context.install?.models.find(({ name }) => name === fact.model)?.displayName ?? fact.model,
    status,
    startedAt: fact.createdAt,
    endedAt: fact.status === "running" ? null : fact.endedAt,
    lastActivityAt,
    usage: sumUsage(models),
    usageState: context.install?.hidesUsage ? "hidden" : models.length > 0 ? "reported" : absence,
    models,
  };
}

function turnView(
  { fact, number, lead, unlisted, subagents }: Group,
  family: Family,
  context: ViewContext,
): TurnView {
  const leadModels = byModel(lead);
  const unlistedModels = byModel(unlisted);
  const lastActivityAt = subagents.reduce(
    (latest, subagent) => Math.max(latest, subagent.lastActivityAt),
    fact?.lastActivityAt ?? (subagents.length > 0 ? 0 : family.head.lastActivityAt),
  );
  return {
    turn: number,
    startedAt: fact?.startedAt ?? subagents[0]?.startedAt ?? family.head.startedAt,
    lastActivityAt,
    status: statusOf(fact?.status ?? "unknown", lastActivityAt, context),
    lead: sumUsage(leadModels),
    leadModels,
    subagentTotal: sumUsage(subagentModels(unlistedModels, subagents)),
    unlisted: sumUsage(unlistedModels),
    unlistedModels,
    subagents,
  };
}

function subagentModels(unlisted: ModelTally[], subagents: readonly SubagentView[]): ModelTally[] {
  return unlisted.concat(subagents.flatMap((subagent) => subagent.models));
}

function pillState(turns: readonly TurnView[], problems: readonly Problem[]): PillState {
  if (problems.length > 0) return "error";
  if (turns.some(({ subagents }) => subagents.some(({ status }) => status === "running"))) return "running";
  return turns.some(({ subagents, unlisted }) => subagents.length > 0 || unlisted) ? "done" : "none";
}

export function viewSession(family: Family, context: ViewContext): SessionView {
  const groups = turnGroups(family);
  const unattributed = newGroup(undefined, null);
  const byKey = new Map(groups.map((group) => [group.fact?.key ?? null, group]));
  const inSpan = (view: { startedAt: number; lastActivityAt: number }): boolean =>
    view.lastActivityAt >= context.since && view.startedAt < context.until;

  for (const rollup of family.root?.rollups ?? []) {
    (byKey.get(rollup.turn) ?? unattributed)[rollup.origin === "unlisted" ? "unlisted" : "lead"].push(rollup);
  }

  const activity = activityOf(family.subagents);
  let group = unattributed;
  for (const member of family.subagents) {
    // Descendants follow their depth-1 ancestor, and stay in its group.
    if (!member.above) {
      const { turn, createdAt } = member.account.fact;
      const startedBefore = ({ fact }: Group): boolean => fact !== undefined && fact.startedAt <= createdAt;
      group = (turn === null ? groups.findLast(startedBefore) : byKey.get(turn)) ?? unattributed;
    }
    const view = subagentView(member, group.number, activity.get(member) ?? 0, context);
    if (view.usage || inSpan(view)) group.subagents.push(view);
  }

  const turns = [...groups, unattributed]
    .map((each) => turnView(each, family, context))
    .filter(
      (view) =>
        view.lead || view.unlisted || view.subagents.length > 0 || (view.turn !== null && inSpan(view)),
    );
  const subagents = turns.flatMap((turn) => turn.subagents);
  return {
    ...family.head,
    state: pillState(turns, context.problems),
    hidden: context.install?.hidesUsage ?? false,
    lead: sumUsage(turns.flatMap((turn) => turn.leadModels)),
    subagentTotal: sumUsage(
      subagentModels(
        turns.flatMap((turn) => turn.unlistedModels),
        subagents,
      ),
    ),
    turns,
    subagents,
    problems: context.problems,
  };
}
