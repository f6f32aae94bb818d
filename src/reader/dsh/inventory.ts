// Lists a root's sessions, and says what is there but cannot be listed.
import { statSync, type Stats } from "node:fs";
import { basename, sep } from "node:path";
import type { Problem } from "../../facts/health.ts";
import { chooseLog, entriesOf, idOfFolder, isAbsent, type LogName } from "./layout.ts";
import { faultOf, type Fault } from "./unreadable.ts";

export interface FoundLog extends LogName {
  path: string;
  stats: Stats;
}

const SEGMENTS: Fault = {
  reason: "unsupported_store",
  message: "sessions in DSH's SQLite store cannot be read, so their usage is missing: use its JSONL store",
};

export function modifiedAt(path: string): number {
  try {
    return statSync(path).mtimeMs;
  } catch {
    return 0;
  }
}

export function folderProblem(path: string, error: unknown): Problem {
  return { path, ...faultOf(error, path), session: idOfFolder(basename(path)), writtenAt: modifiedAt(path) };
}

/** Throws only when the root itself cannot be listed. */
export function listSessions(root: string): { folders: string[]; problems: Problem[] } {
  const problems: Problem[] = [];
  const folders = entriesOf(root).flatMap((path) => {
    try {
      if (basename(path) !== ".segments") return entriesOf(path);
      problems.push({
        path,
        ...SEGMENTS,
        session: null,
        writtenAt: Math.max(...[path, ...entriesOf(path)].map(modifiedAt)),
      });
    } catch (error) {
      if (!isAbsent(error)) problems.push({ ...folderProblem(path, error), session: null });
    }
    return [];
  });
  return { folders, problems };
}

/** Nothing if the folder has no log, or is gone. */
export function findLog(folder: string): FoundLog | undefined {
  try {
    const log = chooseLog(folder);
    if (!log) return undefined;
    const path = folder + sep + log.name;
    return { path, stats: statSync(path), ...log };
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}
