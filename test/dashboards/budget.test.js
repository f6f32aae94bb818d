import { beforeAll, describe, expect, it } from "vitest";
import { openDashboard } from "../support/grafana.js";
import { program } from "../support/needs.js";
import { serve } from "../support/processes.js";
import { scratch } from "../support/scratch.js";
import { prometheusWith } from "./history.js";
import { conversation, DAY, MINUTE, NO_PRICE, ZONE } from "./scene.js";

const NOW = Date.now();

/** What a collector with a budget serves, after a priced session yesterday and today's with `options`. */
async function metricsAfter(options) {
  const home = scratch();
  conversation(home, "yesterday", NOW - DAY).flush();
  if (options) conversation(home, "today", NOW - MINUTE, options).flush();
  const args = ["--no-state", `--timezone=${ZONE}`, `--dsh-home=${home}`];
  const collector = await serve(args, { now: NOW, env: { AGENT_COST_BUDGET_TODAY: "10" } });
  const metrics = await collector.metrics();
  await collector.stop();
  return metrics;
}

describe.runIf(program("prometheus"))("today's spend against its budget", () => {
  let store;
  beforeAll(async () => {
    const [idle, unpriced] = await Promise.all([metricsAfter(), metricsAfter(NO_PRICE)]);
    const scanning = idle
      .replace(/^agent_(?!exporter_).*$/gm, "")
      .replace(/^(agent_exporter_ready\S*) 1$/m, "$1 0");
    store = await prometheusWith(
      Object.entries({ idle, unpriced, scanning }).map(([machine, metrics]) => ({
        machine,
        metrics,
        at: NOW,
      })),
    );
  });

  it.each([
    ["idle", "¥0.00 · ¥10.00 · 0%"],
    ["unpriced", "unpriced · ¥10.00"],
    ["scanning", "collecting · collecting"],
  ])("on a machine that is %s reads %s", async (machine, line) => {
    const { panels } = await openDashboard("spend", store.url, { variables: { machine }, at: NOW });
    expect(panels[`Today (${ZONE})`].line).toBe(line);
  });
});
