import { chmodSync, cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openDashboard } from "../support/grafana.js";
import { program, sample } from "../support/needs.js";
import { scratch } from "../support/scratch.js";
import { expectSessionShown, expectSpendShown, spendReports } from "./expected.js";
import { prometheusWith } from "./history.js";
import { watch } from "./scene.js";

const samples = program("prometheus") && sample("deerflow");

/** The sample's own clock is a day after its last write; `earlier` turns it back. */
async function watchSample(name, { earlier = 0, edit = (config) => config } = {}) {
  const folder = scratch();
  cpSync(join(samples, name), folder, { recursive: true });
  for (const path of ["", ...readdirSync(folder, { recursive: true })]) chmodSync(join(folder, path), 0o700);
  const config = join(folder, "config.yaml");
  writeFileSync(config, edit(readFileSync(config, "utf8")));
  const now = Date.parse(JSON.parse(readFileSync(join(samples, "expected.json"))).now) - earlier;
  const scene = await watch([`--deerflow=${folder}`, "--currency=USD", "--timezone=UTC"], { now });
  // "Today" comes from the store's clock, so for spend the scrape is put at the collector's time.
  const spend = async () => {
    const store = await prometheusWith([
      { machine: "host", metrics: await scene.collector.metrics(), at: now },
    ]);
    return (await openDashboard("spend", store.url, { at: now })).panels;
  };
  return { scene, now, spend, sessions: (await scene.report()).sessions };
}

async function rowsShown(scene, sessions, options) {
  const rows = [];
  for (const session of sessions) {
    const panels = await scene.session(session.id);
    expectSessionShown(panels, session, "USD", options);
    rows.push(...panels["Subagents by turn"].rows);
  }
  return (heading) => rows.map((row) => row[heading]);
}

describe.runIf(samples).concurrent("the dashboards on DeerFlow data", () => {
  it.each([
    ["default", 0, ["stale", "unavailable"]],
    ["events-db", 23.9 * 3_600_000, ["running", "collecting"]],
  ])("show %s as the report does", async (name, earlier, [openStatus, openUsage]) => {
    const { scene, now, spend, sessions } = await watchSample(name, { earlier });
    const column = await rowsShown(scene, sessions);
    expect(column("Status")).toEqual(
      expect.arrayContaining(["completed", "failed", "timed out", "capped", "cancelled", openStatus]),
    );
    expect(column("Tokens")).toContain(openUsage);
    expect(column("Subagent")).toContain("Not attributed to a listed subagent");
    expectSpendShown(await spend(), await spendReports(scene, "UTC", now));
    await scene.stop();
  });

  it("keep model and status, and show no 0, where DeerFlow hides usage", async () => {
    const edit = (config) => config.replace(/(?<=^token_usage:\n +enabled: )true/m, "false");
    const { scene, spend, sessions } = await watchSample("default", { edit });
    const column = await rowsShown(scene, sessions, { hidden: true });
    expect(new Set([...column("Tokens"), ...column("Cost (USD)")])).toEqual(new Set(["hidden"]));
    expect((await spend())["This month"].text["Spent (USD)"]).toBe("nothing priced");
    await scene.stop();
  });
});
