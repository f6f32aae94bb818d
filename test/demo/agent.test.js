import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { DemoAgent } from "../../src/demo/agent.ts";
import { SATURDAY } from "../support/dsh-log.js";
import { reportJson } from "../support/processes.js";
import { scratch } from "../support/scratch.js";

const HOUR = 3_600_000;

function simulate(seed = 1) {
  const home = scratch();
  let now = SATURDAY;
  const agent = new DemoAgent(home, { seed, timezone: "Asia/Shanghai", now: () => now });
  return {
    run(duration, step = 5000) {
      for (const end = now + duration; now < end; agent.step()) now += step;
    },
    logs: () =>
      readdirSync(home, { recursive: true })
        .filter((path) => path.endsWith(".jsonl"))
        .sort()
        .map((path) => readFileSync(join(home, path), "utf8")),
    report: () => reportJson(["--no-state", `--dsh-home=${home}`], { now }),
  };
}

const rowsOf = (log) =>
  log
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
const valuesOf = (items, key) => new Set(items.map((item) => item[key]));

describe("its history", () => {
  let demo, report, subagents;
  beforeAll(async () => {
    demo = simulate();
    report = await demo.report();
    subagents = report.sessions.flatMap((session) => session.subagents);
  });

  test("has events in order, with no gaps and none in the future", () => {
    for (const [header, ...events] of demo.logs().map(rowsOf)) {
      const times = [header.createdAt, ...events.map(({ time }) => time), SATURDAY];
      expect(times).toEqual(times.toSorted((a, b) => a - b));
      expect(events.map(({ seq }) => seq)).toEqual([...events.keys()]);
    }
  });

  test("is read by the real reader, to the token", () => {
    const usages = demo
      .logs()
      .flatMap(rowsOf)
      .flatMap(({ data }) => data?.usage ?? []);
    expect(report.warnings).toEqual([]);
    expect(report.totals.total).toBe(usages.flatMap(Object.values).reduce((total, count) => total + count));
    expect(subagents.filter(({ turn }) => turn === null)).toEqual([]);
  });

  test("covers a month, several workspaces and models, and a little unpriced usage", () => {
    expect(Date.parse(report.sessions.at(-1).lastActivityAt)).toBeLessThan(SATURDAY - 30 * 24 * HOUR);
    expect(valuesOf(report.sessions, "workspace").size).toBe(4);
    expect(valuesOf(subagents, "model").size).toBe(3);
    expect(report.totals.unpricedTokens).toBeGreaterThan(0);
    expect(report.totals.unpricedTokens).toBeLessThan(report.totals.total / 10);
  });

  test("shows every ending, nesting, Chinese labels and a session with no subagents", () => {
    expect(valuesOf(subagents, "status")).toEqual(
      new Set(["running", "completed", "capped", "cancelled", "failed", "timed_out"]),
    );
    expect(valuesOf(subagents, "depth")).toEqual(new Set([1, 2]));
    expect(valuesOf(report.sessions, "state")).toEqual(new Set(["running", "done", "none"]));
    expect(subagents.some(({ label }) => /\p{Script=Han}/u.test(label))).toBe(true);
  });
});

test("a live subagent goes from collecting to a total to its end", async () => {
  const demo = simulate();
  const [{ subagents }] = (await demo.report()).sessions;
  const { id } = subagents.find(({ status, usage }) => status === "running" && usage === null);
  const later = async (duration) => {
    demo.run(duration);
    return (await demo.report()).sessions[0].subagents.find((subagent) => subagent.id === id);
  };

  const working = await later(25_000);
  expect(working).toMatchObject({ status: "running", usage: { total: expect.any(Number) } });
  const ended = await later(300_000);
  expect(ended.status).not.toBe("running");
  expect(ended.usage.total).toBeGreaterThan(working.usage.total);
});

test("the seed decides everything", () => {
  const [first, same, other] = [1, 1, 2].map((seed) => simulate(seed).logs().join(""));
  expect(first === same).toBe(true);
  expect(first === other).toBe(false);
});

test("its folder stops growing", () => {
  const demo = simulate();
  const history = demo.logs().length;
  demo.run(HOUR, 20_000);
  const hourly = demo.logs().length - history;
  demo.run(12 * HOUR, 20_000);
  expect(demo.logs().length - history).toBeLessThan(3 * hourly);
});

test("a machine that slept does not make up for the lost hours", () => {
  const demo = simulate();
  const before = demo.logs().length;
  demo.run(10 * HOUR, 10 * HOUR);
  expect(demo.logs().length - before).toBeLessThan(10);
});
