// Ways to make the system refuse the program under test, and no other process.
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, chownSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { needs } from "../support/needs.js";
import { MAIN } from "../support/processes.js";

const NOBODY = 65534;
const UNSHARE = ["--user", "--map-root-user", "--mount"];

export const hasNamespaces = () =>
  needs("user and mount namespaces", spawnSync("unshare", [...UNSHARE, "true"]).status === 0);

/** Options that run the program in namespaces of its own, after the shell commands in `script`. */
export function confined(script, ...args) {
  const shell = `${script} && shift ${args.length} && exec "$@"`;
  return { through: ["unshare", ...UNSHARE, "sh", "-c", shell, "sh", ...args] };
}

/** Runs a command in the namespaces of a confined program. */
export function inside({ pid }, ...command) {
  execFileSync("nsenter", [`--target=${pid}`, "--user", "--mount", "--preserve-credentials", ...command]);
}

/** Options under which file modes bind the program. They do not bind root. */
export function unprivileged(scene) {
  if (process.getuid() !== 0) return {};
  const nobody = { uid: NOBODY, gid: NOBODY };
  if (spawnSync(process.execPath, [MAIN, "--version"], nobody).status !== 0) {
    // Only root can reach this checkout, so it stays root and gives up the right to ignore modes.
    return { through: ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] };
  }
  for (const folder of [dirname(scene.folder), scene.folder]) chmodSync(folder, 0o755);
  mkdirSync(scene.state, { recursive: true });
  chownSync(scene.state, NOBODY, NOBODY);
  return nobody;
}

/** From now on the running program cannot write past this offset of any file. */
export function limitFileSize({ pid }, bytes) {
  execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:`]);
}
