// What the product is timed against. Neither is a dependency of the project.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { timed, type Run } from "./measure.ts";

/** tokscale's native program itself, so that its Node launcher's start-up is not held against it. */
const TOKSCALE_PACKAGE = `@tokscale/cli-linux-${process.arch}-gnu`;
export const TOKSCALE_VERSION = "4.17.0";
const PREFIX = resolve("build/tokscale");

/** With a new `userHome` it starts cold; with a used one, from its cache. */
export function tokscale(dshHome: string, userHome: string): Run & { tokens: number } {
  const program = join(PREFIX, "node_modules", TOKSCALE_PACKAGE, "bin", "tokscale");
  if (!existsSync(program)) {
    timed("npm", [
      "install",
      "--prefix",
      PREFIX,
      "--ignore-scripts",
      `${TOKSCALE_PACKAGE}@${TOKSCALE_VERSION}`,
    ]);
  }
  const env = {
    HOME: userHome,
    XDG_CONFIG_HOME: userHome,
    DSH_HOME: dshHome,
    TOKSCALE_PRICING_CACHE_ONLY: "1",
  };
  const run = timed(program, ["models", "--client", "dsh", "--json", "--no-spinner"], env);
  const { entries } = JSON.parse(run.stdout) as { entries: Record<string, number>[] };
  // It lists reasoning apart from output.
  const counts = entries.flatMap((entry) =>
    ["input", "output", "cacheRead", "cacheWrite", "reasoning"].map((name) => entry[name] ?? 0),
  );
  return { ...run, tokens: counts.reduce((sum, count) => sum + count, 0) };
}

/** Decoding alone, on one core. */
export function zstdTest(dshHome: string): Run {
  return timed("zstd", ["-t", "-q", "-r", dshHome]);
}
