// Where DSH puts things: <root>/<workspace>/<encoded session id>/session[.vN].jsonl[.zstd]
import { readdirSync, realpathSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { codeOf } from "../../facts/errors.ts";

export const LOG_NAME = /^session(?:\.v([1-9][0-9]*))?\.jsonl(\.zstd)?$/;

export interface LogName {
  name: string;
  generation: number;
  compressed: boolean;
  /** A plain log of the same generation lies beside it. */
  hasTwin: boolean;
}

/** A thing that vanished, or a stray file where a folder should be, is no fault. */
export function isAbsent(error: unknown): boolean {
  return ["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "");
}

/** The real path of the sessions folder: the one in `location`, else (if `orItself`) `location`. */
export function findRoot(location: string, orItself: boolean): string | undefined {
  for (const candidate of [join(location, "sessions"), ...(orItself ? [location] : [])]) {
    try {
      if (statSync(candidate).isDirectory()) return realpathSync(candidate);
    } catch (error) {
      if (!isAbsent(error)) throw error;
    }
  }
  return undefined;
}

/** The workspaces of a root, or the sessions of a workspace. */
export function entriesOf(folder: string): string[] {
  return readdirSync(folder).map((name) => folder + sep + name);
}

/** The one log of a session that counts. Older generations stay beside it, with the same calls. */
export function chooseLog(folder: string): LogName | undefined {
  let best: LogName | undefined;
  for (const name of readdirSync(folder)) {
    const match = LOG_NAME.exec(name);
    if (!match) continue;
    const log = {
      name,
      generation: Number(match[1] ?? 0),
      compressed: match[2] !== undefined,
      hasTwin: false,
    };
    if (best?.generation === log.generation) best = { ...(log.compressed ? log : best), hasTwin: true };
    else if (!best || log.generation > best.generation) best = log;
  }
  return best;
}

export function folderNameOf(id: string): string {
  const unsafe = id === "." || id === ".." ? /./g : /[^\w.-]/g;
  return id.replace(unsafe, (unit) => `~${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`);
}

export function idOfFolder(name: string): string {
  return name.replace(/~([0-9A-F]{4})/g, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
}
