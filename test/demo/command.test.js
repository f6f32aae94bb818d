import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { DshLog, SATURDAY } from "../support/dsh-log.js";
import { series, sum } from "../support/exposition.js";
import { eventually, run, serve } from "../support/processes.js";
import { scratch } from "../support/scratch.js";

const budgetsOf = (metrics) =>
  series(metrics, "agent_budget").map(({ labels, value }) => [labels.window, value]);

test.each([
  ["SIGINT", 0],
  ["SIGTERM", 0],
  ["SIGHUP", null],
])("leaves the user's sources and ledger alone, and nothing behind after %s", async (signal, code) => {
  const [home, state, temporary] = [scratch(), scratch(), scratch()];
  new DshLog(home, "mine", { at: SATURDAY }).startTurn().respond({ input: 5 }).flush();
  const env = { AGENT_COST_DSH_HOME: home, AGENT_COST_STATE_DIR: state, TMPDIR: temporary };
  const demo = await serve([], { command: "demo", env, now: SATURDAY });

  const metrics = await demo.metrics();
  expect(series(metrics, "agent_session_info").length).toBeGreaterThan(5);
  expect(series(metrics, "agent_session_info", { session: "mine" })).toEqual([]);
  expect(budgetsOf(metrics)).toEqual([
    ["today", 25],
    ["month", 350],
  ]);
  expect(readdirSync(temporary)).toHaveLength(1);

  expect(await demo.stop(signal)).toBe(code);
  expect(demo.output).not.toMatch(/warn|error/i);
  expect([readdirSync(state), readdirSync(temporary)]).toEqual([[], []]);
});

test("keeps a budget that is set, and goes on working", async () => {
  const demo = await serve([], { command: "demo", env: { AGENT_COST_BUDGET_24H: "7", TMPDIR: scratch() } });
  const before = await demo.metrics();
  expect(budgetsOf(before)).toEqual([["24h", 7]]);
  await eventually(async () => {
    expect(sum(await demo.metrics(), "agent_session_tokens")).toBeGreaterThan(
      sum(before, "agent_session_tokens"),
    );
  });
  await demo.stop();
});

test("leaves nothing behind when its port is taken", async () => {
  const other = await serve(["--no-state", `--dsh-home=${scratch()}`]);
  const temporary = scratch();
  const { code } = await run(["demo", `--web.listen-address=127.0.0.1:${other.port}`], {
    env: { TMPDIR: temporary },
  });
  expect(code).toBe(1);
  expect(readdirSync(temporary)).toEqual([]);
});
