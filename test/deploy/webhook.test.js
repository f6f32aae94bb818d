// Collector, Prometheus, Alertmanager and a webhook, all real, on the shipped config files, under the dashboards.
import { once } from "node:events";
import { readdirSync, renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { expectSessionShown, expectSpendShown, spendReports } from "../dashboards/expected.js";
import { DAY, MINUTE, scraped, ZONE } from "../dashboards/scene.js";
import { DshLog, FAILED } from "../support/dsh-log.js";
import { sum } from "../support/exposition.js";
import { openDashboard } from "../support/grafana.js";
import { program } from "../support/needs.js";
import { eventually, reportJson, serve } from "../support/processes.js";
import { startPrometheus } from "../support/prometheus.js";
import { scratch } from "../support/scratch.js";
import { shippedAlertmanagerConfig, shippedPrometheusConfig, startAlertmanager } from "../support/stack.js";

/** Everything downstream of a collector. `alerts` are what the webhook has received. */
async function watch(collector, { hurried }) {
  const alerts = [];
  const webhook = createServer(async (request, response) => {
    alerts.push(...(await json(request)).alerts);
    response.end();
  });
  await once(webhook.listen(0, "127.0.0.1"), "listening");
  const folder = scratch();
  const alertmanagerConfig = (options) =>
    shippedAlertmanagerConfig(`http://127.0.0.1:${webhook.address().port}/`, { folder, ...options });
  const alertmanager = await startAlertmanager(alertmanagerConfig({ hurried }));
  const prometheusConfig = (options) =>
    shippedPrometheusConfig(collector.port, { alertmanagerPort: alertmanager.port, folder, ...options });
  const prometheus = await startPrometheus(prometheusConfig({ hurried }));
  const hurry = () => {
    for (const rewrite of [alertmanagerConfig, prometheusConfig]) rewrite({ hurried: true });
    for (const { pid } of [alertmanager, prometheus]) process.kill(pid, "SIGHUP");
  };
  onTestFinished(async () => {
    await Promise.all([collector, prometheus, alertmanager].map((child) => child.stop("SIGKILL")));
    webhook.close();
  });
  const named = (name) => alerts.filter(({ labels }) => labels.alertname === name);
  return { prometheus, hurry, named, statuses: (name) => named(name).map(({ status }) => status) };
}

/** A clock for the collector that stands at `now` until it is moved. */
function movingClock(now) {
  const file = join(scratch(), "clock");
  const advance = (duration) => {
    writeFileSync(`${file}.new`, String((now += duration)));
    renameSync(`${file}.new`, file);
  };
  advance(0);
  const preload = new URL("../support/moving-clock.js", import.meta.url).href;
  return { advance, env: { CLOCK_FILE: file, NODE_OPTIONS: `--import=${preload}` } };
}

/** Both dashboards open on the live session, agree with the report, and leave no panel empty. */
async function expectDemoShown(prometheus, home, now) {
  const args = ["--no-state", `--timezone=${ZONE}`, `--dsh-home=${home}`];
  const report = (...more) => reportJson([...args, ...more], { now });
  const open = (name, variables) => openDashboard(name, prometheus.url, { variables });
  const [{ sessions }, reports] = await Promise.all([report(), spendReports({ report }, ZONE, now)]);
  const detailed = sessions.filter((session) => now - Date.parse(session.lastActivityAt) <= 7 * DAY);
  await scraped(prometheus);

  const usage = await open("subagent-usage");
  expect(usage.variables.session.options.map(({ value }) => value)).toEqual(detailed.map(({ id }) => id));
  expect(usage.panels.Subagents.figures.State.colour).toBe("blue");
  expectSessionShown(usage.panels, sessions[0], "CNY");
  for (const session of detailed.slice(1, 5))
    expectSessionShown((await open("subagent-usage", { session: session.id })).panels, session, "CNY");

  const { panels } = await open("spend");
  expectSpendShown(panels, { ...reports, detailed });
  const empty = Object.keys(panels).filter((title) => panels[title].empty);
  expect(empty.filter((title) => !title.startsWith("Unpriced"))).toEqual([]);
}

describe.runIf(program("prometheus") && program("prometheus-alertmanager"))("the stack", () => {
  test("shows the demo, and tells a webhook when it crosses today's budget and when the day is over", async () => {
    const now = Date.now();
    const clock = movingClock(now);
    const startDemo = (budget, TMPDIR) =>
      serve([`--timezone=${ZONE}`], {
        command: "demo",
        env: { ...clock.env, TMPDIR, AGENT_COST_BUDGET_TODAY: budget },
      });
    const rehearsal = await startDemo("", scratch());
    const spent = sum(await rehearsal.metrics(), "agent_spend", { window: "today" });
    await rehearsal.stop();

    const temporary = scratch();
    const demo = await startDemo((spent + 0.001).toFixed(6), temporary);
    const { prometheus, hurry, named, statuses } = await watch(demo, { hurried: false });
    await expectDemoShown(prometheus, join(temporary, readdirSync(temporary)[0]), now);
    await eventually(async () => {
      const firing = await prometheus.query('ALERTS{window="today"}');
      expect(firing.map(({ labels }) => labels.alertname)).toEqual(["AgentBudgetNearlySpent"]);
    });

    clock.advance(5 * MINUTE);
    await eventually(() => expect(statuses("AgentBudgetExceeded")).toEqual(["firing"]), 2 * MINUTE);
    expect(named("AgentBudgetExceeded")[0]).toMatchObject({
      labels: { severity: "critical", window: "today", currency: "CNY" },
      annotations: { summary: expect.stringMatching(/^Spend is at 1[\d.]+% of the "today" budget\.$/) },
    });

    // With the shipped waits, word of the end takes a quarter of an hour.
    hurry();
    clock.advance(13 * 60 * MINUTE);
    await eventually(() => expect(statuses("AgentBudgetExceeded").at(-1)).toBe("resolved"));
  }, 360_000);

  test("tells a webhook of trouble in real logs, and then of the collector's end", async () => {
    const home = scratch();
    const lead = new DshLog(home, "s1", { at: Date.now() - 5 * MINUTE }).startTurn();
    lead.spawn("dear", { label: '核对 "账单"' }).startTurn().respond({ output: 10_000_000 }).flush();
    lead.spawn("local", { provider: "lab", model: "coder" }).startTurn().respond({ input: 50_000 }).flush();
    for (const id of ["f1", "f2", "f3"]) lead.spawn(id).startTurn().endTurn(FAILED).flush();
    lead.flush();
    new DshLog(home, "from-the-future", { version: 99, at: Date.now() }).flush();

    const collector = await serve(["--no-state", `--dsh-home=${home}`]);
    const { prometheus, named, statuses } = await watch(collector, { hurried: true });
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
    // With hurried waits, the collector can count as down until Prometheus has found its target.
    await eventually(async () => {
      const firing = await prometheus.query('ALERTS{alertstate="firing"}');
      expect(firing.map(({ labels }) => labels.alertname).sort()).toEqual(expected);
    });
    expect(named("AgentSubagentRunaway")[0].annotations.summary).toMatch(
      /^Subagent "核对 "账单"" has cost [48]0\.00 CNY/,
    );
    // The health rules are quiet above; this shows that they had something to look at.
    for (const name of ["ledger_up", "source_up", "last_scan_timestamp_seconds"]) {
      expect(await prometheus.query(`agent_exporter_${name} > 0`), `${name}`).toHaveLength(1);
    }

    await collector.stop();
    const ofCollector = () => named("AgentCollectorDown").filter(({ labels }) => labels.instance);
    await eventually(() => expect(ofCollector().at(-1)?.status).toBe("firing"));
  }, 240_000);
});
