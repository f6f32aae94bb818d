// How two accounts of one thing combine. Copies and replays may arrive in any order.
import type { InstallFact, SessionFact, SnapshotFact } from "../facts/facts.ts";
import type { StoredSession } from "./tables.ts";

function isHearsay(session: SessionFact): boolean {
  return session.progress < 0;
}

/** A copy of a fork that ends inside its seed takes inherited events for its own. */
export function isCutTooEarly(stored: SessionFact, fact: SessionFact): boolean {
  return !isHearsay(fact) && fact.cut < stored.cut;
}

/** The time up to which `fact` comes with a better account of the session's calls, if it does. */
export function replacesUntil(stored: SessionFact, fact: SessionFact): number | undefined {
  if (isHearsay(fact) || isHearsay(stored)) return undefined;
  if (fact.cut > stored.cut) return Infinity;
  if (fact.fold <= stored.fold) return undefined;
  // An older backup heals the part of history that it has, and leaves the rest.
  return fact.lastActivityAt >= stored.lastActivityAt ? Infinity : fact.lastActivityAt;
}

export function mergeSession(stored: StoredSession | undefined, fact: SessionFact): StoredSession {
  if (!stored) return Object.assign({ labelProgress: fact.progress }, fact);
  if (replacesUntil(stored, fact) === Infinity) {
    const keepsLabel = fact.label === null && stored.labelProgress < 0;
    const { label, labelProgress } = keepsLabel ? stored : { ...fact, labelProgress: fact.progress };
    return { ...fact, label, labelProgress };
  }
  const isNewer = (than: number): boolean =>
    fact.progress > than || (fact.progress === than && fact.lastActivityAt >= stored.lastActivityAt);
  const [newer, older] = isNewer(stored.progress) ? [fact, stored] : [stored, fact];
  const takesLabel = fact.label !== null && (stored.label === null || isNewer(stored.labelProgress));
  // Hearsay fills in a name or a mode, and nothing else.
  const witness = isHearsay(older) ? newer : older;
  return {
    ...newer,
    turn: newer.turn ?? older.turn,
    install: newer.install ?? older.install,
    lastActivityAt: Math.max(newer.lastActivityAt, witness.lastActivityAt),
    label: takesLabel ? fact.label : stored.label,
    labelProgress: takesLabel ? fact.progress : stored.labelProgress,
    workspace: newer.workspace ?? older.workspace,
    kind: newer.kind ?? older.kind,
    mode: newer.mode ?? older.mode,
    model: newer.model ?? older.model,
    fold: Math.max(newer.fold, witness.fold),
  };
}

/** The figure after `fact`, or nothing if `fact` raises no part of it. */
export function raiseSnapshot(
  stored: SnapshotFact | undefined,
  fact: SnapshotFact,
): SnapshotFact | undefined {
  if (!stored) return fact;
  const parts = ["prompt", "cacheRead", "output", "total"] as const;
  if (parts.every((part) => fact[part] <= stored[part])) return undefined;
  const raised = { ...fact };
  for (const part of parts) raised[part] = Math.max(fact[part], stored[part]);
  return raised;
}

export function mergeInstall(stored: InstallFact | undefined, fact: InstallFact): InstallFact {
  const removed = stored?.models.filter((old) => !fact.models.some((model) => model.name === old.name));
  return { ...fact, models: [...fact.models, ...(removed ?? [])] };
}
