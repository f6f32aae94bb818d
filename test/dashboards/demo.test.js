import { describe, expect, it } from "vitest";
import { DemoAgent } from "../../src/demo/agent.ts";
import { program } from "../support/needs.js";
import { scratch } from "../support/scratch.js";
import { expectSessionShown, expectSpendShown, spendReports } from "./expected.js";
import { DAY, watch, ZONE } from "./scene.js";

describe.runIf(program("prometheus"))("the dashboards on the demo's logs", () => {
  it("open on the live session, agree with the report, and leave no panel empty", async () => {
    // The simulated agent takes no step after its opening scene, so the report sees the same logs.
    const [home, now] = [scratch(), Date.now()];
    new DemoAgent(home, { seed: 1, timezone: ZONE, now: () => now });
    const scene = await watch([`--dsh-home=${home}`], { now });
    const { sessions } = await scene.report();
    const detailed = sessions.filter((session) => now - Date.parse(session.lastActivityAt) <= 7 * DAY);

    const usage = await scene.open("subagent-usage");
    expect(usage.variables.session.options.map(({ value }) => value)).toEqual(detailed.map(({ id }) => id));
    expect(usage.panels.Subagents.figures.State.colour).toBe("blue");
    expectSessionShown(usage.panels, sessions[0], "CNY");
    for (const session of detailed.slice(1, 5))
      expectSessionShown(await scene.session(session.id), session, "CNY");

    const { panels } = await scene.open("spend");
    expectSpendShown(panels, { ...(await spendReports(scene, ZONE, now)), detailed });
    const empty = Object.keys(panels).filter((title) => panels[title].empty);
    expect(empty.filter((title) => !title.startsWith("Unpriced"))).toEqual([]);
  });
});
