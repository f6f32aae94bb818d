import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { program } from "../support/needs.js";
import { eventually } from "../support/processes.js";
import { startPrometheus } from "../support/prometheus.js";
import { scratch } from "../support/scratch.js";
import { expectSessionShown, expectSpendShown, spendReports } from "./expected.js";
import { conversation, delegate, MINUTE, USAGE, watch, ZONE } from "./scene.js";

const recently = () => Date.now() - 5 * MINUTE;

describe.runIf(program("prometheus")).concurrent("the dashboards while things change", () => {
  it("explains an empty home, and then a collector that stopped", async () => {
    const home = scratch();
    mkdirSync(join(home, "sessions"));
    const scene = await watch([`--dsh-home=${home}`]);

    const usage = await scene.open("subagent-usage");
    expect(usage.variables.session.options).toEqual([]);
    expect(usage.panels.stat.line).toMatch(/^No sessions in the detail window/);
    expect(usage.panels.Subagents.line).toBe("No session");
    expect(usage.panels["Subagents by turn"].empty).toBe("No subagents to show");
    expect(usage.panels.text.line).toContain(ZONE);

    const { panels } = await scene.open("spend");
    expect(panels["This month"].line).toBe("nothing priced · not set");
    expect(panels["Cache hit share"].line).toBe("No usage reported");
    expect(panels["Dearest sessions in the detail window"].empty).toBe("No cost reported");
    expect(Object.values(panels).filter(({ line, empty }) => [line, empty].includes("No data"))).toEqual([]);

    await scene.collector.stop();
    await eventually(async () => {
      expect((await scene.session()).stat.line).toMatch(/^No collector is reporting/);
      expect((await scene.open("spend")).panels["Collector health"].rows[0].State).toBe("offline");
    });
    await scene.stop();
  });

  it("keeps offering the sessions, newest first, while the collector is away", async () => {
    const home = scratch();
    const newestFirst = ["b", "c", "a"];
    newestFirst.forEach((id, age) => conversation(home, id, recently() - age * MINUTE).flush());
    const scene = await watch([`--dsh-home=${home}`]);

    await scene.collector.stop();
    await eventually(async () => expect((await scene.session()).stat.line).toMatch(/^No collector/));
    const { variables } = await scene.open("subagent-usage");
    expect(variables.session.options.map(({ value }) => value)).toEqual(newestFirst);
    await scene.stop();
  });

  it("counts a subagent once when its status changes while Prometheus restarts", async () => {
    const home = scratch();
    const root = conversation(home, "root", recently());
    const child = delegate(root, "child", { ending: null });
    root.flush();
    const scene = await watch([`--dsh-home=${home}`]);
    expect((await scene.session()).Subagents.figures.State.colour).toBe("blue");

    // Asked to stop during a scrape, Prometheus would count it as failed and mark every series stale.
    await scene.prometheus.stop("SIGKILL");
    child.respond(USAGE).endTurn().flush();
    root.endTurn().flush();
    await eventually(async () => {
      expect(await scene.collector.metrics()).not.toMatch(/^agent_(subagent|turn)_tokens.*"running"/m);
    });
    const { data, port } = scene.prometheus;
    scene.prometheus = await startPrometheus(scene.config, { data, port });
    // Both statuses are there: the old one got no staleness marker.
    await eventually(async () => expect(await scene.prometheus.query("agent_subagent_info")).toHaveLength(2));

    const [session] = (await scene.report()).sessions;
    expect(session.state).toBe("done");
    expectSessionShown(await scene.session(), session, "CNY");
    expectSpendShown((await scene.open("spend")).panels, await spendReports(scene, ZONE));
    await scene.stop();
  });

  it("stays exact, and says so, when the detail limit leaves rows out and labels are private", async () => {
    const home = scratch();
    const root = conversation(home, "root", recently());
    for (const id of ["a", "b", "c"]) delegate(root, id, { label: "Secret" });
    root.endTurn().flush();
    const scene = await watch([`--dsh-home=${home}`], {
      serving: ["--detail.max-subagents=2", "--no-text-labels"],
    });

    const panels = await scene.session();
    expect(panels.stat.line).toMatch(/leaves out 1 of its subagents.* report --session root$/);
    expect(panels["Subagent usage"].text).toMatchObject({ Subagents: "3", Tokens: "1,803,000" });
    expect(panels["Subagents by turn"].rows.map((row) => [row.Subagent, row.Tokens])).toEqual([
      ["3 subagents", "1,803,000"],
      ["b", "601,000"],
      ["c", "601,000"],
      ["Not attributed to a listed subagent", "601,000"],
    ]);
    await scene.stop();
  });
});
