import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** What a CI machine is known to lack: `samples`, `system` (programs and kernel features), or both. */
const MAY_LACK = process.env.AGENT_COST_CI_LACKS?.split(",") ?? [];

/** True when `present`. Otherwise the suite is skipped with a notice, or fails in CI. */
export function needs(what, present, kind = "system") {
  if (present) return true;
  if (process.env.CI === "true" && !MAY_LACK.includes(kind)) throw new Error(`CI needs ${what}`);
  process.stderr.write(`Skipping a suite: it needs ${what}\n`);
  return false;
}

/** The full path of a program on PATH or in `folders`, for `describe.runIf`. */
export function program(name, folders = []) {
  const found = [...process.env.PATH.split(delimiter), ...folders]
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
  return needs(`the program ${name}`, found) ? found : undefined;
}

/** The path of a read-only sample, for `describe.runIf`. Copy it before anything may write there. */
export function sample(name) {
  const path = process.env.AGENT_COST_SAMPLES && join(process.env.AGENT_COST_SAMPLES, name);
  return needs(`${name} under $AGENT_COST_SAMPLES`, path && existsSync(path), "samples") ? path : undefined;
}
