import { describe, expect, test } from "vitest";
import { program } from "../support/needs.js";
import {
  budget,
  CASES,
  firstScan,
  healthy,
  LAST_WEEK,
  spend,
  subagent,
  subagents,
  tokens,
  turn,
  unreadable,
} from "./alert-cases.js";
import { ALERTS, firingMismatches, messageMismatches, PROMETHEUS_IS_DOWN, SCRAPE_FAILS } from "./timeline.js";

const never = () => [];
const served = (samples) => (minute) => [...healthy(minute), ...samples(minute)];

test("every alert has its cases, a severity and a message", () => {
  expect(CASES.map(({ alert }) => alert)).toEqual(ALERTS.map(({ alert }) => alert));
  for (const { labels, annotations } of ALERTS) {
    expect(labels.severity).toMatch(/^(warning|critical)$/);
    expect(Object.keys(annotations)).toEqual(["summary", "description"]);
  }
});

describe.runIf(program("promtool"))("promtool test rules", () => {
  describe.each(CASES)("$alert", (given) => {
    const { alert, beside = [], after = 0, lingers = 10, quiet } = given;
    const trouble = given.instead ? () => given.instead : served(given.firing);
    const fires = [alert, ...beside];

    test("fires, and resolves when the cause has gone", () => {
      const story = (minute) => (minute < 40 ? trouble(minute) : healthy(minute));
      expect(
        firingMismatches(story, 60, (minute) => (minute >= after && minute < 40 + lingers ? fires : [])),
      ).toBe("");
    });

    test("says what is wrong", () => {
      expect(messageMismatches(trouble, after + 1, given)).toBe("");
    });

    test.each(Object.keys(quiet))("is quiet %s", (name) => {
      expect(firingMismatches(served(quiet[name]), 40, never)).toBe("");
    });

    test("keeps firing across a missed scrape", () => {
      const story = (minute) => (minute === 35 ? SCRAPE_FAILS : trouble(minute));
      expect(firingMismatches(story, 45, (minute) => (minute >= after ? fires : []))).toBe("");
    });
  });

  test.each(CASES.filter((given) => given.firing))(
    "$alert keeps firing across a restart with a slow first scan",
    ({ alert, beside = [], after = 0, firing }) => {
      const story = (minute) =>
        minute === 10 ? SCRAPE_FAILS : minute > 10 && minute < 17 ? firstScan : served(firing)(minute);
      expect(firingMismatches(story, 30, (minute) => (minute >= after ? [alert, ...beside] : []))).toBe("");
    },
  );

  test("a missed scrape or a restart fires nothing by itself", () => {
    const outages = { 5: SCRAPE_FAILS, 10: SCRAPE_FAILS, 11: SCRAPE_FAILS, 12: firstScan, 13: firstScan };
    expect(firingMismatches((minute) => outages[minute] ?? healthy(minute), 30, never)).toBe("");
  });

  test("a job that is missing from Prometheus counts as down", () => {
    expect(firingMismatches(never, 5, (minute) => (minute >= 2 ? ["AgentCollectorDown"] : []))).toBe("");
  });

  test("series that linger after Prometheus restarts are not added to their successors", () => {
    const usage = (minute, status, workspace) => [
      ...healthy(minute),
      ...turn(15, { active: minute, status }),
      ...spend("today", 30, { workspace }),
      ...budget("today", 50),
    ];
    const story = (minute) =>
      minute === 5
        ? PROMETHEUS_IS_DOWN
        : minute < 5
          ? usage(minute, "running", "shop")
          : usage(minute, "completed", "other");
    expect(firingMismatches(story, 15, never)).toBe("");
  });

  test("a first start on old history fires nothing", () => {
    const history = () => [
      ...spend("24h", 400),
      ...spend("month", 3000),
      ...turn(300, { status: "completed", start: -120, active: -60 }),
      ...subagents(9, { status: "failed", cost: 30, start: -120, end: -60 }),
      ...tokens(1e7, { window: "24h" }),
      ...unreadable(3, "false"),
    ];
    expect(firingMismatches((minute) => (minute < 3 ? firstScan : served(history)(minute)), 40, never)).toBe(
      "",
    );
  });

  test("a resumed subagent and its turn fire for what they add, not for what they once cost", () => {
    const resumed = (minute) => [
      ...subagent("a1", { cost: 300 + minute, start: LAST_WEEK, end: minute }),
      ...turn(400 + minute, { start: LAST_WEEK, active: minute }),
    ];
    const firing = (minute) => [
      ...(minute > 10 ? ["AgentSubagentRunaway"] : []),
      ...(minute > 20 ? ["AgentTurnCostly"] : []),
    ];
    expect(firingMismatches(served(resumed), 30, firing)).toBe("");
  });

  test("a runaway with no label is named by its id", () => {
    const { alert, labels } = CASES.find((given) => given.alert === "AgentSubagentRunaway");
    const summary = 'Subagent "a1" has cost 11.00 CNY and is still running.';
    const story = served(() => subagent("a1", { cost: 11, label: "" }));
    expect(messageMismatches(story, 1, { alert, labels, summary })).toBe("");
  });
});
