// Finds the runs that changed since they were last committed, and reads them a few at a time.
import { hash } from "node:crypto";
import { setImmediate as breathe } from "node:timers/promises";
import { isActive, shardOf, type Run, type Shard } from "./db/runs.ts";
import type { RunDetail, Tables, View } from "./db/tables.ts";
import { FOLD_VERSION } from "./fold/run.ts";

/** Events and writes may still arrive this long after a run's row has its final status. */
const SETTLE_MS = 60_000;
/** One transaction ends at either limit, which bounds memory, pauses and the hold on the database. */
const RUNS_PER_READ = 64;
const BYTES_PER_READ = 4 << 20;

export interface ChangedRun {
  run: Run;
  detail: RunDetail;
  mark: string;
  bytes: number;
}

export interface Interest {
  /** The mark with which the run was last committed. */
  markOf(run: string): string | undefined;
  /** Runs to read even if nothing stored has changed. */
  wanted: ReadonlySet<string>;
  progress(done: number, total: number): void;
}

interface Visit {
  digest: string;
  runs: number;
  skipped: number;
  /** Whether a run's detail may change while its row does not. */
  active: boolean;
  settling: boolean;
}

export class Changes {
  readonly #tables: Tables;
  readonly #now: () => number;
  readonly #visits = new Map<string, Visit>();
  #still = { stamp: "", scans: 0 };

  constructor(tables: Tables, now: () => number) {
    this.#tables = tables;
    this.#now = now;
  }

  /** As of the last scan: the rows that were listed, and those that made no sense. */
  count(what: "runs" | "skipped"): number {
    return [...this.#visits.values()].reduce((sum, visit) => sum + visit[what], 0);
  }

  /** The caller must commit what it is given before it asks for more. */
  async *scan(interest: Interest): AsyncGenerator<ChangedRun[]> {
    const still = this.#still;
    this.#still = { stamp: "", scans: 0 };
    const stamp = this.#tables.stamp();
    const scans = stamp === still.stamp ? still.scans : 0;
    // File times are coarse, so a stamp is trusted only after a second scan has met it.
    const idle = scans >= 2 && interest.wanted.size === 0;
    if (!idle || [...this.#visits.values()].some((visit) => visit.settling)) yield* this.#sweep(interest);
    this.#still = { stamp: stamp ?? "", scans: scans + 1 };
  }

  async *#sweep(interest: Interest): AsyncGenerator<ChangedRun[]> {
    this.#tables.forgetLayout();
    const { shards, wanted } = await this.#tables.read(async (view) => {
      const wanted = new Set<string>();
      for (const run of interest.wanted) wanted.add(shardOf((await view.threadOf(run)) ?? ""));
      return { shards: await view.shards(), wanted };
    });
    for (const key of this.#visits.keys()) if (!shards.has(key)) this.#visits.delete(key);
    const due = [...shards].filter(([key, { digest }]) => {
      const visit = this.#visits.get(key);
      return visit?.digest !== digest || visit.active || visit.settling || wanted.has(key);
    });
    for (const [index, [key, shard]] of due.entries()) {
      yield* this.#visit(key, shard, interest);
      interest.progress(index + 1, due.length);
    }
  }

  async *#visit(key: string, shard: Shard, interest: Interest): AsyncGenerator<ChangedRun[]> {
    const now = this.#now();
    const isSettling = (run: Run): boolean => !isActive(run) && Math.abs(now - run.updatedAt) < SETTLE_MS;
    const isOpen = (run: Run): boolean => isActive(run) || isSettling(run);
    const readAfterPause = async <Result>(work: (view: View) => Promise<Result>): Promise<Result> => {
      await breathe();
      return this.#tables.read(work);
    };
    const { runs, skipped, ...first } = await readAfterPause(async (view) => {
      const listed = await view.list(key, shard);
      return { ...listed, ...(await readChanged(view, listed.runs, isOpen, interest)) };
    });
    if (first.changed.length > 0) yield first.changed;
    for (let left = first.unread; left.length > 0;) {
      const page = left.slice(0, RUNS_PER_READ);
      const ids = new Set(page.map(({ id }) => id));
      const threads = { first: page[0]?.thread ?? "", last: page.at(-1)?.thread ?? "" };
      // Listing anew keeps each run's row, its range of writes and the writes in one transaction.
      const { changed, unread } = await readAfterPause(async (view) => {
        const current = (await view.list(key, threads)).runs.filter(({ id }) => ids.has(id));
        return readChanged(view, current, isOpen, interest);
      });
      if (changed.length > 0) yield changed;
      left = [...unread, ...left.slice(RUNS_PER_READ)];
    }
    const state = { active: runs.some(isActive), settling: runs.some(isSettling) };
    this.#visits.set(key, { digest: shard.digest, runs: runs.length, skipped, ...state });
  }
}

async function readChanged(
  view: View,
  runs: readonly Run[],
  isOpen: (run: Run) => boolean,
  interest: Interest,
): Promise<{ changed: ChangedRun[]; unread: Run[] }> {
  const changed: ChangedRun[] = [];
  let total = 0;
  for (const [index, run] of runs.entries()) {
    if (changed.length >= RUNS_PER_READ || total >= BYTES_PER_READ)
      return { changed, unread: runs.slice(index) };
    const state = [FOLD_VERSION, run, isOpen(run) && (await view.detailMark(run))];
    const mark = hash("sha1", JSON.stringify(state), "base64url").slice(0, 16);
    if (mark === interest.markOf(run.id) && !interest.wanted.has(run.id)) continue;
    const detail = await view.detail(run);
    const bytes = detail.writes.reduce((sum, write) => sum + (write.bytes?.length ?? 0), detail.bytes);
    total += bytes;
    changed.push({ run, detail, mark, bytes });
  }
  return { changed, unread: [] };
}
