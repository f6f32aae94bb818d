import { appendFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { DshLog, FAILED } from "../support/dsh-log.js";
import { program } from "../support/needs.js";
import { scratch } from "../support/scratch.js";
import { expectSessionShown, expectSpendShown, money, spendReports } from "./expected.js";
import { conversation, DAY, delegate, localDay, MINUTE, NO_PRICE, USAGE, watch, ZONE } from "./scene.js";

const NOW = Date.now();
const QUOTED = String.raw`Fix "cart", session="x" \ $machine {{title}} 购物车`;
const RECENT = [
  "running",
  "quoted",
  "mixed",
  "long",
  "alone",
  "broken",
  "gone",
  "no-price",
  "tiny",
  "cut-off",
];

function writeHome() {
  const home = scratch();
  const start = (id, options) => conversation(home, id, NOW - (5 + 2 * RECENT.indexOf(id)) * MINUTE, options);

  const running = start("running");
  delegate(running, "audit", { model: "deepseek-v4-pro" });
  delegate(running, "callbacks", { usage: null, ending: null });
  running.flush();

  const quoted = start("quoted", { cwd: "/srv/blog" }).title(QUOTED);
  delegate(quoted, "quoter", { label: QUOTED });
  quoted.endTurn().flush();

  const mixed = start("mixed");
  const switchTo = (id, ...model) =>
    delegate(mixed, id, { ending: null })
      .use(...model)
      .respond(USAGE);
  switchTo("two-models", "deepseek-v4-pro").endTurn().flush();
  switchTo("partly-unpriced", NO_PRICE.model, NO_PRICE.provider).endTurn("max-tokens").flush();
  delegate(mixed, "unpriced", NO_PRICE);
  delegate(mixed, "no-usage", { usage: null, ending: FAILED });
  mixed.endTurn().flush();

  const long = start("long");
  for (let turn = 1; turn <= 10; turn++) {
    if ([1, 2, 10].includes(turn)) delegate(delegate(long, `child-${turn}`), `grandchild-${turn}`).flush();
    long.endTurn();
    if (turn < 10) long.startTurn().respond(USAGE);
  }
  long.flush();

  start("alone").endTurn().flush();

  const broken = start("broken");
  appendFileSync(
    delegate(broken, "damaged").path,
    "This is no zstd frame, and too long to be the start of one.",
  );
  broken.endTurn().flush();

  delegate(start("gone"), "orphan");

  appendFileSync(start("cut-off").endTurn().flush().path, "This is no zstd frame either.");

  const noPrice = start("no-price", NO_PRICE);
  delegate(noPrice, "free-rider");
  noPrice.endTurn().flush();

  const tiny = start("tiny");
  delegate(tiny, "brief", { usage: { input: 3, output: 1 } });
  tiny.endTurn().flush();

  for (const days of [10, 34, 35]) {
    const old = new DshLog(home, `old-${days}`, { at: NOW - days * DAY, cwd: "/srv/archive" }).startTurn();
    old
      .respond({ input: days * 100_000, output: 0 })
      .endTurn()
      .flush();
  }
  return home;
}

describe.runIf(program("prometheus"))("the dashboards on DSH logs", () => {
  let scene, report;
  beforeAll(async () => {
    const env = { AGENT_COST_BUDGET_TODAY: "2", AGENT_COST_BUDGET_MONTH: "1000" };
    scene = await watch([`--dsh-home=${writeHome()}`], { env });
    report = await scene.report();
  });

  it.each(RECENT)("shows the session %s as the report does", async (id) => {
    const session = report.sessions.find((one) => one.id === id);
    expectSessionShown(await scene.session(id), session, "CNY");
  });

  it("offers sessions by title, newest first, and opens on the newest", async () => {
    const { variables, panels } = await scene.open("subagent-usage");
    const { options, value } = variables.session;
    expect(options.map((option) => option.value)).toEqual(RECENT);
    expect(value).toBe("running");
    expect(options[0].text).toMatch(/About running$/);
    expect(options[1].text).toMatch(/Fix .?cart.*\$machine \{\{title\}\} 购物车$/);
    expect(panels.stat.line).toBe(`${options[0].text} · shop`);
    expect(panels.text.line).toBe(
      `Estimate from list or configured prices, not an invoice. Time zone of "today": ${ZONE}`,
    );
  });

  it.each([
    ["running", "blue", /^● running · 2 subagents · ¥\d\.\d\d$/],
    ["mixed", "green", /^● done · 4 subagents · ¥\d\.\d\d · \+ unpriced$/],
    ["no-price", "green", /^● done · 1 subagent · unpriced$/],
    ["tiny", "green", /^● done · 1 subagent · <¥0\.01$/],
    ["alone", "grey", /^● none · no subagents$/],
    ["cut-off", "red", /^● unreadable · subagents unknown$/],
    ["broken", "red", /^● unreadable · 1 subagent/],
  ])("gives %s a %s pill", async (id, colour, line) => {
    const { Subagents: pill } = await scene.session(id);
    expect([pill.figures.State.colour, pill.line]).toEqual([colour, expect.stringMatching(line)]);
  });

  const turnTable = async (id) => (await scene.session(id))["Subagents by turn"];

  it("puts turn 10 above turn 2, and names a group with no turn", async () => {
    const headings = async (id) => (await turnTable(id)).rows.map((row) => row.Turn).filter(Boolean);
    expect(await headings("long")).toEqual(["Turn 10", "Turn 2", "Turn 1"]);
    expect(await headings("gone")).toEqual(["Unattributed"]);
    expect((await turnTable("alone")).empty).toBe("No subagents to show");
  });

  it("shows a word, never 0, for what is unknown", async () => {
    const cost = expect.stringMatching(/^¥\d\.\d{4}$/);
    const summary = ({ cells }) =>
      cells.slice(1).map((row) => {
        const texts = ["Subagent", "Model", "Tokens", "Cost (CNY)", "Unpriced tokens"].map(
          (name) => row[name].text,
        );
        return [...texts, row.Status.text, row.Status.colour];
      });
    expect(summary(await turnTable("mixed"))).toEqual([
      ["two-models", "deepseek-v4-pro +1", "1,202,000", cost, "", "completed", "green"],
      ["partly-unpriced", "house-model +1", "1,202,000", cost, "601,000", "capped", "orange"],
      ["unpriced", "house-model", "601,000", "unpriced", "601,000", "completed", "green"],
      ["no-usage", "deepseek-flash", "unavailable", "unavailable", "", "failed", "red"],
    ]);
    expect(summary(await turnTable("running"))[1]).toEqual([
      "callbacks",
      "deepseek-flash",
      "collecting",
      "collecting",
      "",
      "running",
      "blue",
    ]);
  });

  it("says why a session has no figures, or too few", async () => {
    const old = await scene.session("old-10");
    expect(old.stat.line).toMatch(/outside the detail window.* report --session old-10$/);
    expect([old.Subagents.line, old["Subagent usage"].line]).toEqual(["No session", "No session"]);
    expect((await scene.session("broken")).stat.line).toMatch(/cannot be read.* doctor$/);
  });

  it("shows spend as the reports do", async () => {
    const { panels } = await scene.open("spend");
    const reports = await spendReports(scene, ZONE);
    const detailed = report.sessions.filter(({ id }) => RECENT.includes(id));
    expectSpendShown(panels, { ...reports, detailed });

    const today = panels[`Today (${ZONE})`];
    expect(today.text).toEqual({
      "Spent (CNY)": money(reports.today.totals.cost, "CNY", 2),
      "Not included": "unpriced usage",
      "Budget (CNY)": "¥2.00",
      "Budget used": `${Math.round((reports.today.totals.cost / 2) * 100)}%`,
    });
    expect(today.figures["Budget used"].colour).toBe("red");
    expect(panels["This month"].figures["Budget used"].colour).toBe("green");
    expect(panels["Unpriced tokens, this month"].rows).toEqual([
      { Model: "house-model", Provider: "in-house", Tokens: "2,404,000" },
    ]);
  });

  it("charts each of 35 days by model, on one axis", async () => {
    const { panels } = await scene.open("spend");
    const { axes, columns, rows } = panels[`Daily cost by model, 35 days (${ZONE})`];
    expect(axes).toEqual(["prefix:¥"]);
    expect(columns.slice(1).sort()).toEqual(["deepseek-flash (CNY)", "deepseek-v4-pro (CNY)"]);
    const days = Array.from({ length: 35 }, (_, index) => localDay(NOW - (34 - index) * DAY));
    expect(rows.map((row) => row[columns[0]])).toEqual(days);
    const { lead } = report.sessions.find(({ id }) => id === "old-10");
    expect(rows[24]["deepseek-flash (CNY)"]).toEqual(money(lead.cost, "CNY", 2));
  });

  it("links a dear subagent to its session", async () => {
    const { cells } = (await scene.open("spend")).panels["Dearest subagents in the detail window"];
    expect(cells.find((row) => row.Subagent.text === "two-models").Subagent.links).toEqual([
      expect.stringMatching(/^\/d\/agent-cost-subagents\?var-session=mixed&var-datasource=prometheus&/),
    ]);
  });

  it("shows the collector's health", async () => {
    const { rows, cells } = (await scene.open("spend")).panels["Collector health"];
    expect(rows).toEqual([
      {
        Machine: `127.0.0.1:${scene.collector.port}`,
        State: "up",
        "Since last scan": expect.stringMatching(/^\d+ m?s$/),
        "Unreadable logs": "2",
        "Detail left out": "0",
        Currency: "CNY",
        "Time zone": ZONE,
      },
    ]);
    expect([cells[0].State.colour, cells[0]["Unreadable logs"].colour]).toEqual(["green", "red"]);
  });
});
