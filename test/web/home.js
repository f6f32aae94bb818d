import { appendFileSync } from "node:fs";
import { ABORTED, DshLog, SATURDAY } from "../support/dsh-log.js";
import { scratch } from "../support/scratch.js";

const MINUTE = 60_000;
export const NOW = SATURDAY + 30 * MINUTE;

/** The flags that make a command read `home` and nothing else. */
export function reading(home) {
  return ["--dsh-home", home, "--no-state", "--timezone", "Asia/Shanghai"];
}

/**
 * One session in each pill state. At Flash's off-peak prices the subagents of `shop` cost:
 * audit ¥0.36, its helper ¥0.07, local unpriced, docs ¥0.03; silent and check report nothing.
 */
export function mixedHome() {
  const home = scratch();
  const shop = new DshLog(home, "shop").title("Fix refunds").startTurn().respond({ input: 10_000 });
  const audit = shop.spawn("audit", { label: "Audit queries", preset: "reviewer" }).startTurn();
  audit.respond({ input: 200_000, cacheRead: 2_000_000, output: 30_000 });
  audit
    .spawn("helper", { label: "查找调用方" })
    .startTurn()
    .respond({ input: 50_000, output: 5000 })
    .endTurn()
    .flush();
  audit.endTurn().flush();
  const local = shop.spawn("local", { label: "Ask locally", provider: "my-box", model: "home-made" });
  local.startTurn().respond({ input: 7000, output: 100 }).endTurn().flush();
  shop
    .endTurn()
    .at(SATURDAY + 20 * MINUTE)
    .startTurn()
    .respond({ input: 20_000 });
  shop.spawn("docs", { label: "Write docs" }).startTurn().respond({ input: 30_000 }).endTurn(ABORTED).flush();
  shop.spawn("silent", { label: "Say nothing" }).startTurn().respond().endTurn().flush();
  shop.spawn("check", { label: "Check callbacks" }).startTurn().flush();
  shop.flush();

  const blog = new DshLog(home, "blog", { cwd: "/srv/Journal", at: SATURDAY + 3 * MINUTE });
  blog.title("Write a post").startTurn();
  blog.spawn("draft").startTurn().respond({ input: 100_000, output: 25_000 }).endTurn().flush();
  blog.endTurn().flush();

  const alone = new DshLog(home, "alone", { at: SATURDAY + 2 * MINUTE }).title("Rename a file");
  alone.startTurn().respond({ input: 40_000 }).endTurn().flush();

  const broken = new DshLog(home, "broken", { at: SATURDAY + MINUTE }).title("Lose a log").startTurn();
  const damaged = broken.spawn("damaged").startTurn().respond({ input: 10_000 }).endTurn().flush();
  appendFileSync(damaged.path, "These bytes are not a zstd frame.");
  broken.endTurn().flush();
  return home;
}
