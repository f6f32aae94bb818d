// Collector, Prometheus, Alertmanager and a webhook, all real, on the shipped config files.
import { once } from "node:events";
import { renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { DshLog, FAILED } from "../support/dsh-log.js";
import { sum } from "../support/exposition.js";
import { program } from "../support/needs.js";
import { eventually, serve } from "../support/processes.js";
import { startPrometheus } from "../support/prometheus.js";
import { scratch } from "../support/scratch.js";
import { shippedAlertmanagerConfig, shippedPrometheusConfig, startAlertmanager } from "../support/stack.js";

const MINUTE = 60_000;

/** Everything downstream of a collector. `alerts` are what the webhook has received. */
async function watch(collector) {
  const alerts = [];
  const webhook = createServer(async (request, response) => {
    alerts.push(...(await json(request)).alerts);
    response.end();
  });
  await once(webhook.listen(0, "127.0.0.1"), "listening");
  const alertmanager = await startAlertmanager(
    shippedAlertmanagerConfig(`http://127.0.0.1:${webhook.address().port}/`),
  );
  const config = shippedPrometheusConfig(collector.port, { alertmanagerPort: alertmanager.port });
  const prometheus = await startPrometheus(config);
  onTestFinished(async () => {
    await Promise.all([collector, prometheus, alertmanager].map((child) => child.stop("SIGKILL")));
    webhook.close();
  });
  const named = (name) => alerts.filter(({ labels }) => labels.alertname === name);
  return { prometheus, named, statuses: (name) => named(name).map(({ status }) => status) };
}

/** A clock for the collector that stands at the next noon, UTC, until it is moved. */
function movingClock() {
  const file = join(scratch(), "clock");
  let now = new Date().setUTCHours(36, 0, 0, 0);
  const advance = (duration) => {
    writeFileSync(`${file}.new`, String((now += duration)));
    renameSync(`${file}.new`, file);
  };
  advance(0);
  const preload = new URL("../support/moving-clock.js", import.meta.url).href;
  return { advance, env: { CLOCK_FILE: file, NODE_OPTIONS: `--import=${preload}` } };
}

describe.runIf(program("prometheus") && program("prometheus-alertmanager"))("a webhook", () => {
  test("hears when the demo crosses today's budget, and again when the day is over", async () => {
    const clock = movingClock();
    const startDemo = (budget) =>
      serve(["--timezone=UTC"], {
        command: "demo",
        env: { ...clock.env, TMPDIR: scratch(), AGENT_COST_BUDGET_TODAY: budget },
      });
    const rehearsal = await startDemo("");
    const spent = sum(await rehearsal.metrics(), "agent_spend", { window: "today" });
    await rehearsal.stop();

    const { named, statuses } = await watch(await startDemo((spent + 0.001).toFixed(6)));
    await eventually(() => expect(statuses("AgentBudgetNearlySpent")).toEqual(["firing"]));
    expect(statuses("AgentBudgetExceeded")).toEqual([]);

    clock.advance(5 * MINUTE);
    await eventually(() => expect(statuses("AgentBudgetExceeded")).toEqual(["firing"]));
    expect(named("AgentBudgetExceeded")[0]).toMatchObject({
      labels: { severity: "critical", window: "today", currency: "CNY" },
      annotations: { summary: expect.stringMatching(/^Spend is at 1[\d.]+% of the "today" budget\.$/) },
    });

    clock.advance(13 * 60 * MINUTE);
    await eventually(() => expect(statuses("AgentBudgetExceeded")).toEqual(["firing", "resolved"]));
  }, 240_000);

  test("hears of trouble in real logs, and then of the collector's end", async () => {
    const home = scratch();
    const lead = new DshLog(home, "s1", { at: Date.now() - 5 * MINUTE }).startTurn();
    lead.spawn("dear", { label: '核对 "账单"' }).startTurn().respond({ output: 10_000_000 }).flush();
    lead.spawn("local", { provider: "lab", model: "coder" }).startTurn().respond({ input: 50_000 }).flush();
    for (const id of ["f1", "f2", "f3"]) lead.spawn(id).startTurn().endTurn(FAILED).flush();
    lead.flush();
    new DshLog(home, "from-the-future", { version: 99, at: Date.now() }).flush();

    const collector = await serve(["--no-state", `--dsh-home=${home}`]);
    const { prometheus, named, statuses } = await watch(collector);
    const expected = [
      "AgentLogsUnreadable",
      "AgentSpendSpike",
      "AgentSubagentRunaway",
      "AgentSubagentsFailing",
      "AgentTurnCostly",
      "AgentUsageUnpriced",
    ];
    await eventually(() =>
      expect(expected.filter((name) => statuses(name).includes("firing"))).toEqual(expected),
    );
    const firing = await prometheus.query('ALERTS{alertstate="firing"}');
    expect(firing.map(({ labels }) => labels.alertname).sort()).toEqual(expected);
    expect(named("AgentSubagentRunaway")[0].annotations.summary).toMatch(
      /^Subagent "核对 "账单"" has cost [48]0\.00 CNY/,
    );
    // The health rules are quiet above; this shows that they had something to look at.
    for (const name of ["ledger_up", "source_up", "last_scan_timestamp_seconds"]) {
      expect(await prometheus.query(`agent_exporter_${name} > 0`), `${name}`).toHaveLength(1);
    }

    await collector.stop();
    await eventually(() => expect(statuses("AgentCollectorDown")).toContain("firing"));
  }, 240_000);
});
