import { availableParallelism } from "node:os";
import type { Piscina } from "piscina";
import type { LogJob, LogReading } from "./read-log.ts";

/** A group is read in one go and committed in one transaction. */
const GROUP_LOGS = 100;
const GROUP_BYTES = 2 << 20;

/** More threads would only wait for the one that writes the ledger. */
const THREADS = Math.min(availableParallelism(), 4);

type Pool = Piscina<LogJob[], LogReading[]>;

async function startPool(): Promise<Pool> {
  const { Piscina } = await import("piscina");
  const filename = new URL("read-logs.js", import.meta.url).href;
  // A second task in hand keeps a worker busy while this thread commits.
  return new Piscina({ filename, minThreads: THREADS, maxThreads: THREADS, concurrentTasksPerWorker: 2 });
}

async function readHere(logs: LogJob[]): Promise<LogReading[]> {
  const { default: readLogs } = await import("./read-logs.ts");
  return readLogs(logs);
}

/** Reads one scan's logs: less than a group in this thread, more in workers that end with the scan. */
export class ReadingQueue<Job extends { log: LogJob }> {
  readonly #take: (jobs: Job[], readings: LogReading[]) => void;
  readonly #underWay: { jobs: Job[]; readings: Promise<LogReading[]> }[] = [];
  #jobs: Job[] = [];
  #bytes = 0;
  #pool: Pool | undefined;

  constructor(take: (jobs: Job[], readings: LogReading[]) => void) {
    this.#take = take;
  }

  /** Adds a log with about `bytes` to read, and waits if enough is under way. */
  async add(job: Job, bytes: number): Promise<void> {
    this.#jobs.push(job);
    this.#bytes += bytes;
    if (this.#jobs.length < GROUP_LOGS && this.#bytes < GROUP_BYTES) return;
    this.#pool ??= await startPool();
    this.#dispatch();
    while (this.#underWay.length > 3 * THREADS) await this.#takeOldest();
  }

  async drain(): Promise<void> {
    if (this.#jobs.length > 0) this.#dispatch();
    while (this.#underWay.length > 0) await this.#takeOldest();
  }

  async close(): Promise<void> {
    await this.#pool?.destroy();
  }

  #dispatch(): void {
    const logs = this.#jobs.map((job) => job.log);
    const readings = this.#pool ? this.#pool.run(logs) : readHere(logs);
    // A failure is reported when its turn comes, or not at all if the scan has failed before.
    readings.catch(() => undefined);
    this.#underWay.push({ jobs: this.#jobs, readings });
    this.#jobs = [];
    this.#bytes = 0;
  }

  async #takeOldest(): Promise<void> {
    const group = this.#underWay.shift();
    if (group) this.#take(group.jobs, await group.readings);
  }
}
