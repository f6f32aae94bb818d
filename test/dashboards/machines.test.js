import { beforeAll, describe, expect, it } from "vitest";
import { openDashboard } from "../support/grafana.js";
import { program } from "../support/needs.js";
import { reportJson, serve } from "../support/processes.js";
import { scratch } from "../support/scratch.js";
import { columnTotal, expectSessionShown, expectSpendShown, money, spendReports } from "./expected.js";
import { prometheusWith, victoriaMetricsWith } from "./history.js";
import { conversation, DAY, delegate, localDay, MINUTE, NO_PRICE, ZONE } from "./scene.js";

/** On the hour, so that every sampling subquery meets the scrapes. */
const NOW = Math.floor(Date.now() / (60 * MINUTE) - 2) * 60 * MINUTE;
const LAST_WEEK = NOW - 8 * DAY;
const TODAY = `Today (${ZONE})`;
const CHART = `Daily cost by model, 35 days (${ZONE})`;
const argsFor = (home) => ["--no-state", `--timezone=${ZONE}`, `--dsh-home=${home}`];

/** `sessions` are `[id, time, options]`. */
function homeWith(...sessions) {
  const home = scratch();
  for (const [id, time, options] of sessions) {
    const root = conversation(home, id, time - 10 * MINUTE, options);
    delegate(root, `${id}-done`);
    delegate(root, `${id}-unpriced`, NO_PRICE);
    delegate(root, `${id}-silent`, { usage: null });
    root.endTurn().flush();
  }
  return home;
}

async function scrape(machine, home, at, env) {
  const collector = await serve(argsFor(home), { now: at, env });
  const metrics = await collector.metrics();
  await collector.stop();
  return { machine, metrics, at };
}

const PRO = { model: "deepseek-v4-pro" };
const homes = {};
let scrapes;

// `desk` is online. `laptop.local` has slept for an hour, and `attic` for eight days.
beforeAll(async () => {
  homes.desk = homeWith(["at-desk", NOW], ["copied", NOW - MINUTE], ["last-week", LAST_WEEK]);
  homes.laptop = homeWith(["on-laptop", NOW - 60 * MINUTE, PRO]);
  homes.attic = homeWith(["in-attic", LAST_WEEK, PRO], ["ancient", NOW - 40 * DAY]);
  const misread = homeWith(["on-laptop", NOW - 70 * MINUTE]);
  const budget = (amount) => ({ AGENT_COST_BUDGET_TODAY: amount });
  scrapes = await Promise.all([
    scrape("desk", homes.desk, LAST_WEEK),
    scrape("desk", homes.desk, NOW, budget("10")),
    // Seconds before it sleeps, its history is corrected to another model.
    scrape("laptop.local", misread, NOW - 60 * MINUTE - 15_000, budget("20")),
    scrape("laptop.local", homes.laptop, NOW - 60 * MINUTE, budget("20")),
    // It had another currency once, and a budget.
    scrape("attic", homes.attic, LAST_WEEK - 20 * MINUTE, { AGENT_COST_CURRENCY: "USD" }),
    scrape("attic", homes.attic, LAST_WEEK - 15 * MINUTE, budget("400")),
    scrape("attic", homes.attic, LAST_WEEK),
  ]);
});

/** Both stores are held to the same reports. */
const reports = {};
const reportOf = (home, ...more) =>
  (reports[[home, ...more].join()] ??= reportJson([...argsFor(home), ...more], { now: NOW }));

async function costSince(day, ...machines) {
  const all = await Promise.all(machines.map((home) => reportOf(home, `--since=${day}`)));
  return all.reduce((total, { totals }) => total + (totals.cost ?? 0), 0);
}

describe.each([
  ["prometheus", prometheusWith],
  ["victoria-metrics", victoriaMetricsWith],
])("several machines in %s", (name, storeWith) => {
  describe.runIf(program(name))("the dashboards", () => {
    let store;
    beforeAll(async () => {
      // `twin` has a copy of all that `desk` has, and is left out of most tests by the filter.
      store = await storeWith([...scrapes, { ...scrapes[1], machine: "twin" }]);
    });
    const open = (dashboard, variables, at = NOW) => openDashboard(dashboard, store.url, { variables, at });
    const team = { machine: ["desk", "laptop.local", "attic"] };

    it("count what sleeping machines last said, and nothing that they took back", async () => {
      const { panels, variables } = await open("spend", team);
      const all = Object.values(homes);
      const today = await costSince(localDay(NOW), ...all);
      expect(variables.currency.options.map(({ value }) => value)).toEqual(["CNY"]);
      expect(panels[TODAY].text).toMatchObject({
        "Spent (CNY)": money(today, "CNY", 2),
        "Budget (CNY)": "¥30.00",
        "Budget used": `${Math.round((today / 30) * 100)}%`,
      });
      const month = await costSince(`${localDay(NOW).slice(0, 7)}-01`, ...all);
      expect(panels["This month"].figures["Spent (CNY)"].value).toBeCloseTo(month, 6);
      expect(columnTotal(panels["Lead against subagents, this month"])).toBeCloseTo(month, 6);
      expect(columnTotal(panels[CHART])).toBeCloseTo(await costSince(localDay(NOW - 34 * DAY), ...all), 6);
      expect(panels["Collector health"].rows.map((row) => [row.Machine, row.State, row.Currency])).toEqual([
        ["desk", "up", "CNY"],
        ["attic", "offline", "CNY"],
        ["laptop.local", "offline", "CNY"],
      ]);

      const inDollars = (await open("spend", { ...team, currency: "USD" })).panels;
      expect(columnTotal(inDollars[CHART])).toBe(0);
    });

    it("start a new day while every machine sleeps", async () => {
      const { panels } = await open("spend", { machine: "attic" }, LAST_WEEK + DAY);
      expect(panels[TODAY].text["Spent (CNY)"]).toBe("nothing priced");
      const yesterday = panels[CHART].cells.at(-2);
      expect(yesterday[panels[CHART].columns[0]].text).toBe(localDay(LAST_WEEK));
      expect(columnTotal({ cells: [yesterday] })).toBeCloseTo(
        await costSince(localDay(LAST_WEEK), homes.attic),
        6,
      );
    });

    it("offer every machine, and show one as its reports do", async () => {
      const { panels, variables } = await open("spend", { machine: "desk" });
      expect(variables.machine.options.map(({ value }) => value)).toEqual([
        "attic",
        "desk",
        "laptop.local",
        "twin",
      ]);
      const own = await spendReports({ report: (since) => reportOf(homes.desk, since) }, ZONE, NOW);
      expectSpendShown(panels, { ...own, detailed: own.today.sessions });
    });

    it("count a session that is on two machines once", async () => {
      const session = (await reportOf(homes.desk)).sessions.find(({ id }) => id === "copied");
      expectSessionShown((await open("subagent-usage", { session: "copied" })).panels, session, "CNY");
    });

    it("list sessions that have no detail any more last, and say where they went", async () => {
      const { variables, panels } = await open("subagent-usage", { machine: "desk", session: "last-week" });
      expect(variables.session.options.map(({ value }) => value)).toEqual(["at-desk", "copied", "last-week"]);
      expect(panels.stat.line).toMatch(/outside the detail window.* report --session last-week$/);
    });
  });
});
