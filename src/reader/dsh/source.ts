import { dirname, join, sep } from "node:path";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import type { Batch } from "../../facts/facts.ts";
import type { Problem, SourceStatus } from "../../facts/health.ts";
import type { Source, SourceContext, SourceSetting } from "../source.ts";
import { findLog, folderProblem, listSessions, modifiedAt, type FoundLog } from "./inventory.ts";
import { findRoot, folderNameOf } from "./layout.ts";
import { growthSince, signatureOf } from "./marks.ts";
import type { LogReading } from "./read-log.ts";
import { ReadingQueue } from "./reading-queue.ts";
import { Recorder, type Job } from "./recorder.ts";
import { faultOf } from "./unreadable.ts";
import type { SessionWatcher } from "./watcher.ts";

/** A sweep takes up to 50 µs a session, so this pause holds it under half a percent of a core. */
const SWEEP_MS_PER_SESSION = 12;
const MIN_SWEEP_MS = 2000;
const FOLDERS_PER_TURN = 500;

/** Follows the logs under one DSH home. */
export class DshSource implements Source {
  sweepMs = MIN_SWEEP_MS;
  readonly #setting: SourceSetting;
  readonly #context: SourceContext;
  readonly #recorder: Recorder;
  readonly #changed = new Set<string>();
  #root: string | undefined;
  /** The location has been seen to hold a `sessions` folder. */
  #isHome = false;
  #rootProblems: Problem[] = [];
  #found: Record<string, number> = {};
  #wake: (() => void) | undefined;
  #watcher: SessionWatcher | undefined;
  #closed = false;

  constructor(setting: SourceSetting, context: SourceContext) {
    this.#setting = setting;
    this.#context = context;
    this.#recorder = new Recorder(context.store, new Map());
  }

  async scan(extent: "all" | "changed"): Promise<void> {
    const changed = [...this.#changed];
    this.#changed.clear();
    if (extent === "changed") await this.#read(changed);
    else await this.#sweep();
  }

  watch(wake: () => void): void {
    this.#wake = wake;
  }

  status(): SourceStatus {
    const { readBytes, skippedEvents } = this.#recorder;
    const problems = [...this.#rootProblems, ...this.#recorder.problems()];
    return { problems, found: this.#found, readBytes, skippedEvents };
  }

  async *refold(since: number): AsyncIterable<Batch> {
    const root = findRoot(this.#setting.location, this.#setting.named);
    const { refoldLogs } = await import("./refold.ts");
    if (root !== undefined) yield* refoldLogs(root, since, this.#context.now(), this.#context.progress);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#stopWatching();
  }

  async #sweep(): Promise<void> {
    const folders = await this.#list();
    const found: Record<string, number> = {};
    const recent: { folder: string; writtenAt: number }[] = [];
    await this.#read(folders, (folder, log) => {
      if (this.#wake && !this.#watcher)
        recent.push({ folder, writtenAt: log?.stats.mtimeMs ?? modifiedAt(folder) });
      if (!log) return;
      const kind = `v${log.generation} ${log.compressed ? "zstd" : "plain"} logs`;
      found[kind] = (found[kind] ?? 0) + 1;
    });
    this.#found = found;
    if (this.#wake && !this.#watcher) {
      await this.#startWatching(recent.sort((a, b) => a.writtenAt - b.writtenAt).map(({ folder }) => folder));
    }
  }

  /** Finds the root anew each time: it may appear, go, or be another one behind the same path. */
  async #list(): Promise<string[]> {
    const { location, named } = this.#setting;
    let root: string | undefined;
    let listing = { folders: [] as string[], problems: [] as Problem[] };
    try {
      // An empty mount point must not pass for a sessions folder with no sessions.
      const inside = findRoot(location, false);
      this.#isHome ||= inside !== undefined;
      root = this.#isHome ? inside : findRoot(location, named);
      if (root !== undefined) listing = listSessions(root);
    } catch (error) {
      throw new Error(`cannot read ${root ?? location}: ${faultOf(error, root ?? location).message}`, {
        cause: error,
      });
    }
    if (root !== this.#root || this.#watcher?.hasLostRoot()) await this.#stopWatching();
    if (root !== this.#root && root !== undefined) {
      for (const [folder, mark] of this.#context.store.marks(root + sep))
        this.#recorder.marks.set(folder, mark);
    }
    this.#root = root;
    this.#rootProblems = listing.problems;
    this.#recorder.keepProblemsOf(listing.folders);
    this.sweepMs = Math.max(MIN_SWEEP_MS, listing.folders.length * SWEEP_MS_PER_SESSION);
    if (root === undefined && this.#isHome)
      throw new Error(`${join(location, "sessions")} is gone: was it unmounted?`);
    if (root === undefined && named) throw new Error(`${location} does not exist, or is not a folder`);
    return listing.folders;
  }

  async #read(
    folders: readonly string[],
    onFolder?: (folder: string, log?: FoundLog) => void,
  ): Promise<void> {
    let done = 0;
    const queue = new ReadingQueue<Job>((jobs, readings) => {
      this.#recorder.record(jobs, readings);
      this.#context.progress((done += jobs.length), folders.length);
      if (this.#watcher) jobs.forEach((job, index) => this.#follow(job, readings[index]));
    });
    try {
      for (const [index, folder] of folders.entries()) {
        if (index % FOLDERS_PER_TURN === FOLDERS_PER_TURN - 1) {
          this.#context.progress(done, folders.length);
          await yieldToEvents();
        }
        if (this.#closed) return;
        const found = this.#find(folder);
        onFolder?.(folder, found);
        const signature = found ? signatureOf(found, found.stats) : "";
        if (!found || this.#recorder.isCurrent(folder, signature)) {
          done++;
          continue;
        }
        const { name, generation, compressed, hasTwin, path, stats } = found;
        const mark = this.#recorder.marks.get(folder);
        const state = mark === undefined ? undefined : this.#context.store.state(folder);
        const job = {
          folder,
          signature,
          writtenAt: stats.mtimeMs,
          log: { name, generation, compressed, hasTwin, path, state, now: this.#context.now() },
        };
        await queue.add(job, growthSince(mark, found, stats));
      }
      await queue.drain();
    } finally {
      await queue.close();
    }
  }

  #find(folder: string): FoundLog | undefined {
    try {
      const log = findLog(folder);
      if (!log) this.#recorder.setProblem(folder, undefined);
      return log;
    } catch (error) {
      this.#recorder.setProblem(folder, folderProblem(folder, error));
      return undefined;
    }
  }

  /** A subagent at work also tells of a parent that was resumed, and that nothing watches yet. */
  #follow({ folder }: Job, reading: LogReading | undefined): void {
    if (!reading?.readBytes) return;
    this.#watcher?.follow(folder);
    const parent = reading.facts.sessions[0]?.parent;
    const parentFolder = parent && join(dirname(folder), folderNameOf(parent));
    if (parentFolder && this.#recorder.marks.has(parentFolder)) this.#watcher?.follow(parentFolder);
  }

  async #startWatching(recent: string[]): Promise<void> {
    const { SessionWatcher } = await import("./watcher.ts");
    if (this.#root === undefined || this.#closed) return;
    const onChange = (folder: string): void => {
      this.#changed.add(folder);
      this.#wake?.();
    };
    // Old folders with no readable log must not pass for new, and take the watches of live sessions.
    const unread = new Set(recent.filter((folder) => !this.#recorder.marks.has(folder)));
    const isKnown = (folder: string): boolean => this.#recorder.marks.has(folder) || unread.has(folder);
    this.#watcher = new SessionWatcher(
      { root: this.#root, isKnown, onChange, log: this.#context.log },
      recent,
    );
  }

  async #stopWatching(): Promise<void> {
    const watcher = this.#watcher;
    this.#watcher = undefined;
    await watcher?.close();
  }
}
