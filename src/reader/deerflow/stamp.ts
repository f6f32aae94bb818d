import { statSync } from "node:fs";

/** Changes when the file does. Empty when there is none to be seen. */
export function stampOf(path: string): string {
  try {
    const stat = statSync(path, { bigint: true, throwIfNoEntry: false });
    return stat ? `${stat.ino}:${stat.size}:${stat.mtimeNs}:${stat.mode}` : "";
  } catch {
    return "";
  }
}
