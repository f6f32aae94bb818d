import { availableParallelism } from "node:os";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import type { Piscina } from "piscina";
import type { LogJob, LogReading } from "./read-log.ts";

/** A group is read in one go and committed in one transaction. */
const GROUP_LOGS = 100;
const GROUP_BYTES = 2 << 20;

/** This thread reads too, between commits. More workers would only wait for those. */
const WORKERS = Math.max(1, Math.min(availableParallelism(), 4) - 1);

/** Enough to keep a worker busy while this thread reads a group and commits several. */
const GROUPS_PER_WORKER = 3;

type Pool = Piscina<LogJob[], LogReading[]>;

async function startPool(): Promise<Pool> {
  const { Piscina } = await import("piscina");
  const filename = new URL("read-logs.js", import.meta.url).href;
  const pool: Pool = new Piscina({
    filename,
    minThreads: WORKERS,
    maxThreads: WORKERS,
    concurrentTasksPerWorker: GROUPS_PER_WORKER,
  });
  // A task that fails rejects. This is for the result that arrives after a scan has ended early.
  return pool.on("error", () => undefined);
}

async function readHere(logs: LogJob[]): Promise<LogReading[]> {
  const { default: readLogs } = await import("./read-logs.ts");
  return readLogs(logs);
}

interface Group<Job> {
  jobs: Job[];
  readings: Promise<LogReading[]>;
  settled: boolean;
}

/** Reads one scan's logs: less than a group in this thread, more with workers that end with the scan. */
export class ReadingQueue<Job extends { log: LogJob }> {
  readonly #take: (jobs: Job[], readings: LogReading[]) => void;
  readonly #underWay: Group<Job>[] = [];
  #jobs: Job[] = [];
  #bytes = 0;
  #pool: Pool | undefined;

  constructor(take: (jobs: Job[], readings: LogReading[]) => void) {
    this.#take = take;
  }

  /** Adds a log with about `bytes` to read. */
  async add(job: Job, bytes: number): Promise<void> {
    this.#jobs.push(job);
    this.#bytes += bytes;
    if (this.#jobs.length < GROUP_LOGS && this.#bytes < GROUP_BYTES) return;
    const pool = (this.#pool ??= await startPool());
    await yieldToEvents();
    const busy = (): boolean => this.#underWay.length >= WORKERS * GROUPS_PER_WORKER;
    // A large log would keep this thread from answering for too long.
    const mayReadHere = bytes < GROUP_BYTES;
    while (this.#underWay[0]?.settled || (busy() && !mayReadHere)) await this.#takeOldest();
    if (busy()) return this.#readHere();

    const jobs = this.#takeJobs();
    const group = { jobs, readings: pool.run(jobs.map(({ log }) => log)), settled: false };
    // A failure is thrown when its turn comes, or not at all if the scan has failed before.
    const settle = (): boolean => (group.settled = true);
    group.readings.then(settle, settle);
    this.#underWay.push(group);
  }

  async drain(): Promise<void> {
    if (this.#jobs.length > 0) await this.#readHere();
    while (this.#underWay.length > 0) await this.#takeOldest();
  }

  async close(): Promise<void> {
    await this.#pool?.destroy();
  }

  #takeJobs(): Job[] {
    this.#bytes = 0;
    return this.#jobs.splice(0);
  }

  async #readHere(): Promise<void> {
    const jobs = this.#takeJobs();
    this.#take(jobs, await readHere(jobs.map(({ log }) => log)));
  }

  async #takeOldest(): Promise<void> {
    const group = this.#underWay.shift();
    if (group) this.#take(group.jobs, await group.readings);
  }
}
