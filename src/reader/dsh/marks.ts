// A cursor's mark says which state of a log it stands for, and what was wrong with that state.
import type { Stats } from "node:fs";
import type { Problem } from "../../facts/health.ts";
import { FOLD_VERSION } from "./fold-state.ts";
import { NEWEST_FORMAT } from "./header.ts";
import type { LogName } from "./layout.ts";

/** Changes with any write, replacement or change of permissions, and with what this program can read. */
export function signatureOf(log: LogName, { size, ino, mtimeMs, ctimeMs }: Stats): string {
  const name = `${log.name}${log.hasTwin ? "+" : ""}`;
  return `${size} ${ino} ${Math.floor(mtimeMs)} ${Math.floor(ctimeMs)} ${name} ${FOLD_VERSION}.${NEWEST_FORMAT};`;
}

export function markOf(signature: string, problem: Problem | undefined): string {
  return problem ? signature + JSON.stringify(problem) : signature;
}

/** The same mark, but for no state of the log: the next scan reads on from its cursor. */
export function unsettled(mark: string): string {
  return ` ${mark}`;
}

export function problemIn(mark: string): Problem | undefined {
  return mark.endsWith(";") ? undefined : (JSON.parse(mark.slice(mark.indexOf(";") + 1)) as Problem);
}

/** About how many bytes are new since `mark`. */
export function growthSince(mark: string | undefined, log: LogName, { size }: Stats): number {
  const before = mark?.includes(` ${log.name} ${FOLD_VERSION}.`) ? parseInt(mark, 10) : 0;
  return size >= before ? size - before : size;
}
