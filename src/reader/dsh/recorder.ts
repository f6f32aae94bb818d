// Turns readings into commits, and remembers what each session folder was last seen to hold.
import { basename } from "node:path";
import { emptyBatch, type Batch } from "../../facts/facts.ts";
import type { Problem } from "../../facts/health.ts";
import type { FactStore } from "../source.ts";
import { idOfFolder } from "./layout.ts";
import { markOf, problemIn, unsettled } from "./marks.ts";
import type { LogJob, LogReading } from "./read-log.ts";

export interface Job {
  folder: string;
  signature: string;
  writtenAt: number;
  log: LogJob;
}

function problemOf(
  { folder, writtenAt, log }: Job,
  { facts, fault, skippedInAll }: LogReading,
): Problem | undefined {
  const about = { path: log.path, session: facts.sessions[0]?.id ?? idOfFolder(basename(folder)), writtenAt };
  if (fault) return { ...about, ...fault };
  const notes = [
    skippedInAll > 0 && `skipped ${skippedInAll} of its lines, which are not JSON or hold impossible values`,
    log.hasTwin && "a plain log of the same generation lies beside it, and is not read",
  ].filter(Boolean);
  return notes.length > 0 ? { ...about, reason: null, message: notes.join("; ") } : undefined;
}

export class Recorder {
  /** By session folder. */
  readonly marks: Map<string, string>;
  readBytes = 0;
  skippedEvents = 0;
  readonly #problems = new Map<string, Problem>();
  readonly #store: FactStore;

  constructor(store: FactStore, marks: Map<string, string>) {
    this.#store = store;
    this.marks = marks;
  }

  problems(): Problem[] {
    return [...this.#problems.values()];
  }

  setProblem(folder: string, problem: Problem | undefined): void {
    if (problem) this.#problems.set(folder, problem);
    else this.#problems.delete(folder);
  }

  /** Forgets what was wrong in folders that are gone. */
  keepProblemsOf(folders: readonly string[]): void {
    if (this.#problems.size === 0) return;
    const present = new Set(folders);
    for (const folder of this.#problems.keys()) if (!present.has(folder)) this.#problems.delete(folder);
  }

  /** Whether the cursor stands for this very state of the log, which then needs no reading. */
  isCurrent(folder: string, signature: string): boolean {
    const mark = this.marks.get(folder);
    if (!mark?.startsWith(signature)) return false;
    this.setProblem(folder, problemIn(mark));
    return true;
  }

  record(jobs: readonly Job[], readings: readonly LogReading[]): void {
    let batch = emptyBatch();
    const sessions = new Set<string>();
    for (const [index, job] of jobs.entries()) {
      const reading = readings[index];
      if (!reading) continue;
      // The ledger weighs one account of a session at a time, so a second copy gets a batch of its own.
      const id = reading.facts.sessions[0]?.id;
      if (id !== undefined && sessions.has(id)) {
        this.#commit(batch);
        batch = emptyBatch();
        sessions.clear();
      }
      if (id !== undefined) sessions.add(id);
      this.#add(batch, job, reading);
    }
    this.#commit(batch);
    for (const { readBytes, skippedNow } of readings) {
      this.readBytes += readBytes;
      this.skippedEvents += skippedNow;
    }
  }

  #add(batch: Batch, job: Job, reading: LogReading): void {
    const problem = problemOf(job, reading);
    this.setProblem(job.folder, problem);
    if (reading.state === undefined) return;
    for (const session of reading.facts.sessions) batch.sessions.push(session);
    for (const turn of reading.facts.turns) batch.turns.push(turn);
    for (const call of reading.facts.calls) batch.calls.push(call);
    const mark = markOf(job.signature, problem);
    const retry = reading.waiting || reading.fault?.reason === "io";
    batch.cursors.push({ key: job.folder, mark: retry ? unsettled(mark) : mark, state: reading.state });
  }

  #commit(batch: Batch): void {
    if (batch.cursors.length === 0) return;
    this.#store.commit(batch);
    for (const { key, mark } of batch.cursors) this.marks.set(key, mark);
  }
}
