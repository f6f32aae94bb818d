import { emptyBatch, type Batch } from "../../facts/facts.ts";
import type { FactStore } from "../source.ts";
import type { ChangedRun } from "./changes.ts";
import { foldRun, type FoldedRun, type RunMemory } from "./fold/run.ts";
import type { Bridge } from "./live/bridge.ts";

/** The mark of a run that only its stream tells of. */
export const LIVE_ONLY = "live";

export function addRun(batch: Batch, { sessions, turns, snapshots }: FoldedRun): void {
  batch.sessions.push(...sessions);
  batch.turns.push(...turns);
  for (const snapshot of snapshots) batch.snapshots.push(snapshot);
}

/** Folds runs into the ledger, each with a cursor of its own. */
export class Recorder {
  readBytes = 0;
  /** The undecodable records met so far in each run that has any, however often it is read. */
  readonly skipped = new Map<string, number>();
  readonly #store: FactStore;
  readonly #install: string;
  readonly #prefix: string;
  #marks: Map<string, string> | undefined;

  constructor(store: FactStore, install: string) {
    this.#store = store;
    this.#install = install;
    this.#prefix = `${install}\n`;
  }

  markOf(run: string): string | undefined {
    return (this.#marks ??= this.#store.marks(this.#prefix)).get(this.#prefix + run);
  }

  /** If the ledger refuses, nothing here has moved. */
  commit(runs: readonly ChangedRun[], bridge: Bridge | null): void {
    const batch = emptyBatch();
    const folded = runs.map(({ run, detail, mark, bytes }) => {
      const key = this.#prefix + run.id;
      const state = this.markOf(run.id) === undefined ? undefined : this.#store.state(key);
      const memory = state ? (JSON.parse(state) as RunMemory) : undefined;
      const live = bridge?.streamOf(run.id);
      const result = foldRun({ run, stored: mark !== LIVE_ONLY, detail, live, memory }, this.#install);
      addRun(batch, result);
      batch.cursors.push({ key, mark, state: JSON.stringify(result.memory) });
      return { id: run.id, live, bytes, skipped: result.skipped };
    });
    this.#store.commit(batch);

    for (const { key, mark } of batch.cursors) this.#marks?.set(key, mark);
    for (const { id, live, bytes, skipped } of folded) {
      this.readBytes += bytes;
      if (live) bridge?.markCommitted(live);
      if (skipped > (this.skipped.get(id) ?? 0)) this.skipped.set(id, skipped);
    }
  }
}
