// Three collectors, each behind a Prometheus agent, writing to one VictoriaMetrics. The tests are one story.
// This store answers up to the last second, so rows of a scrape that is still arriving are asked for again.
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import {
  columnTotal,
  expectSessionShown,
  expectSpendShown,
  spendReports,
  sum,
} from "../dashboards/expected.js";
import { conversation, DAY, delegate, MINUTE, USAGE, ZONE } from "../dashboards/scene.js";
import * as exposition from "../support/exposition.js";
import { openDashboard } from "../support/grafana.js";
import { program } from "../support/needs.js";
import { eventually, PROJECT, reportJson, serve } from "../support/processes.js";
import { scratch } from "../support/scratch.js";
import { startAlertmanager } from "../support/stack.js";
import { startAgent, startRuler, startStore } from "./servers.js";

const PROGRAMS = ["prometheus", "prometheus-alertmanager", "victoria-metrics", "vmalert"];
/** VictoriaMetrics takes up to ten seconds to find a new series, and the rules read each other four deep. */
const RULES_SETTLE_MS = 180_000;
const TOTALS_ONLY = ["--no-text-labels", "--detail.max-subagents=0"];

async function startMachine(name, size, store, serving = []) {
  const home = scratch();
  const usage = { ...USAGE, input: size * USAGE.input };
  const work = (id, at) => {
    const root = conversation(home, `${name}-${id}`, at, { cwd: `/srv/${name}-project` });
    delegate(root, `${name}-${id}-helper`, { usage, model: "deepseek-v4-pro" });
    root.endTurn().flush();
  };
  work("earlier", Date.now() - size * DAY);
  work("last-month", Date.now() - 33 * DAY);
  work("today", Date.now() - 10 * MINUTE);

  const args = ["--no-state", `--timezone=${ZONE}`, `--dsh-home=${home}`];
  const collector = await serve([...args, ...serving]);
  const machine = {
    name,
    collector,
    agent: await startAgent(name, collector, store),
    report: (...more) => reportJson([...args, ...more]),
    async workMore() {
      work("more", Date.now() - MINUTE);
      machine.reports = await spendReports(machine, ZONE);
    },
  };
  return Object.assign(machine, { reports: await spendReports(machine, ZONE) });
}

/** The machines' reports as if they were one's. */
function together(machines) {
  const merge = (span) => {
    const reports = machines.map((machine) => machine.reports[span]);
    const totals = Object.keys(reports[0].totals).map((key) => [
      key,
      sum(reports.map((one) => one.totals[key])),
    ]);
    const sessions = reports.flatMap((one) => one.sessions);
    return { currency: "CNY", totals: Object.fromEntries(totals), sessions };
  };
  return { zone: ZONE, today: merge("today"), month: merge("month"), history: merge("history") };
}

async function scrapesBy(agent) {
  const text = await (await fetch(`${agent.url}/metrics`)).text();
  return exposition.sum(text, "prometheus_target_interval_length_seconds_count");
}

describe.runIf(PROGRAMS.every((name) => program(name)))(
  "a team of three",
  { timeout: 2 * RULES_SETTLE_MS },
  () => {
    let store, alertmanager, ada, bo, cy, team;
    const spend = async (options) => (await openDashboard("spend", store.url, options)).panels;
    const firing = async () =>
      (await (await fetch(`${alertmanager.url}/api/v2/alerts`)).json())
        .map(({ labels }) => labels.alertname)
        .sort();

    async function expectTotals(machines, options) {
      const { today, month, history } = together(machines);
      const panels = await spend(options);
      const spent = (title) => panels[title].figures["Spent (CNY)"].value;
      expect(spent(`Today (${ZONE})`)).toBeCloseTo(today.totals.cost, 6);
      expect(spent("This month")).toBeCloseTo(month.totals.cost, 6);
      expect(columnTotal(panels["Lead against subagents, this month"])).toBeCloseTo(month.totals.cost, 1);
      expect(columnTotal(panels[`Daily cost by model, 35 days (${ZONE})`])).toBeCloseTo(
        history.totals.cost,
        6,
      );
    }

    async function expectRecordedSpend() {
      const reports = together(team);
      for (const window of ["today", "month"]) {
        const recorded = await store.query(`team:agent_spend:sum{window="${window}"}`);
        expect(recorded).toMatchObject([{ value: expect.closeTo(reports[window].totals.cost, 6) }]);
      }
    }

    beforeAll(async () => {
      [store, alertmanager] = await Promise.all([
        startStore(),
        startAlertmanager(join(PROJECT, "deploy/alertmanager/alertmanager.yml")),
      ]);
      team = await Promise.all([
        startMachine("ada", 1, store),
        startMachine("bo.example", 2, store),
        startMachine("cy", 3, store, TOTALS_ONLY),
      ]);
      [ada, bo, cy] = team;
      // Under 80% at first, and exceeded later even if peak hours end in between and halve the price.
      await startRuler(store, alertmanager, {
        timezone: ZONE,
        today: 1.4 * together(team).today.totals.cost,
      });
    });

    test("the dashboards and the rules give the sum of the three reports", async () => {
      await eventually(expectRecordedSpend, RULES_SETTLE_MS);
      await eventually(() => expectTotals(team));
      expect(await firing()).toEqual([]);
    });

    test("the machine filter narrows every panel", async () => {
      const { variables } = await openDashboard("spend", store.url);
      expect(variables.machine.options.map(({ value }) => value)).toEqual(team.map(({ name }) => name));
      for (const chosen of [[bo], [ada, bo]]) {
        const machine = chosen.map(({ name }) => name);
        const recent = together(chosen).history.sessions.filter(({ id }) => !id.endsWith("last-month"));
        const expected = { ...together(chosen), detailed: recent };
        await eventually(async () => expectSpendShown(await spend({ variables: { machine } }), expected));
      }
      await expectTotals([cy], { variables: { machine: cy.name } });
    });

    test("a session of any machine is shown as its report has it", async () => {
      for (const session of together([ada, bo]).today.sessions) {
        const open = () => openDashboard("subagent-usage", store.url, { variables: { session: session.id } });
        await eventually(async () => expectSessionShown((await open()).panels, session, "CNY"));
      }
    });

    test("a machine that sends totals only sends no id, title, label or workspace", async () => {
      const labelsOf = async ({ name }) => JSON.stringify(await store.query(`{instance="${name}"}`));
      expect(await labelsOf(ada)).toMatch(/ada-(today|project)/);
      expect(await labelsOf(cy)).not.toMatch(/cy-|"(session|subagent|title|label|workspace)":/);
    });

    test("what was spent while the store was down arrives, even from a collector that has stopped", async () => {
      await store.stop();
      await Promise.all(team.map((machine) => machine.workMore()));
      await eventually(async () => {
        const served = exposition.sum(await cy.collector.metrics(), "agent_spend", { window: "today" });
        expect(served).toBeCloseTo(cy.reports.today.totals.cost, 6);
      });
      const scrapes = await scrapesBy(cy.agent);
      await eventually(async () => expect(await scrapesBy(cy.agent)).toBeGreaterThan(scrapes + 1));
      await cy.collector.stop();

      store = await startStore(store);
      await eventually(expectRecordedSpend, RULES_SETTLE_MS);
      await eventually(() => expectTotals(team));
      await eventually(async () =>
        expect(await firing()).toEqual(["AgentTeamBudgetExceeded", "AgentTeamBudgetNearlySpent"]),
      );
    });

    test("spend does not fall when a collector is off, nor hours after a whole machine is", async () => {
      await eventually(async () => expect(await store.query('up{instance="cy"} == 0')).toHaveLength(1));
      await expectTotals(team);
      await expectRecordedSpend();

      await bo.agent.stop("SIGKILL");
      await expectTotals(team, { at: Date.now() + 45 * MINUTE });
      await expectTotals(team, { at: Date.now() + 300 * MINUTE });
      await expectTotals([bo], { at: Date.now() + 300 * MINUTE, variables: { machine: bo.name } });
    });
  },
);
