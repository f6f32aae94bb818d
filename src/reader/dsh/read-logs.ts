import { libzstd } from "./libzstd.ts";
import { readLog, type LogJob, type LogReading } from "./read-log.ts";
import { skimLines } from "./skim.ts";

/** Reads logs the fast way. Worker threads load this module too. */
export default async function readLogs(jobs: LogJob[]): Promise<LogReading[]> {
  const method = { decode: await libzstd(), lines: skimLines };
  return jobs.map((job) => readLog(job, method));
}
