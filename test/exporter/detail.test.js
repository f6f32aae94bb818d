import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { DshLog, SATURDAY } from "../support/dsh-log.js";
import { series, sum } from "../support/exposition.js";
import { DAY, MINUTE, openRig } from "../support/rig.js";
import { scratch } from "../support/scratch.js";

function family(home, id, at, endings) {
  const root = new DshLog(home, id, { at }).title(`About ${id}`);
  for (const [index, ending] of endings.entries()) {
    const child = root
      .startTurn()
      .spawn(`${id}${index + 1}`)
      .startTurn()
      .respond({ input: 10 });
    (ending ? child.endTurn(ending) : child).flush();
    root.endTurn();
  }
  return root.flush();
}

const labelled = (text, name, label) => series(text, name).map(({ labels }) => labels[label]);
const omitted = (text) =>
  ["session", "turn", "subagent"].map((level) => sum(text, "agent_exporter_detail_omitted", { level }));

test("the limit keeps what runs, then the newest, while session gauges and totals stay exact", async () => {
  const { home } = family(scratch(), "new", SATURDAY, ["completed", "completed", "completed"]);
  family(home, "mid", SATURDAY - MINUTE, ["completed"]);
  family(home, "old", SATURDAY - 2 * MINUTE, [null]);
  const text = await (await openRig(home, { detail: { maxSubagents: 2 } })).metrics();
  expect(labelled(text, "agent_session_info", "session")).toEqual(["old", "new"]);
  expect(labelled(text, "agent_subagent_info", "subagent")).toEqual(["old1", "new3"]);
  expect(omitted(text)).toEqual([1, 3, 3]);
  expect(sum(text, "agent_session_tokens", { session: "new" })).toBe(30);
  expect(sum(text, "agent_session_subagents", { session: "new" })).toBe(3);
  expect(sum(text, "agent_usage_tokens", { window: "1h" })).toBe(50);
});

test("a limit of 0 leaves no id anywhere", async () => {
  const { home } = family(scratch(), "new", SATURDAY, [null]);
  const text = await (await openRig(home, { detail: { maxSubagents: 0 } })).metrics();
  expect(text).not.toContain("session=");
  expect(sum(text, "agent_usage_tokens", { window: "1h" })).toBe(10);
});

test("a session leaves with the window, and that is no omission", async () => {
  const rig = await openRig(family(scratch(), "s", SATURDAY, ["completed"]).home, {
    now: SATURDAY + 7 * DAY,
  });
  expect(series(await rig.metrics(), "agent_session_info")).toHaveLength(1);
  rig.now += MINUTE;
  const text = await rig.metrics();
  expect([series(text, "agent_session_info"), omitted(text)]).toEqual([[], [0, 0, 0]]);
});

test("one model on two routes is one series", async () => {
  const root = new DshLog(scratch(), "root").startTurn();
  root
    .spawn("child")
    .startTurn()
    .respond({ input: 1 })
    .use("deepseek-flash", "deepseek")
    .respond({ input: 20 })
    .flush();
  const text = await (await openRig(root.flush().home)).metrics();
  for (const name of ["agent_subagent_tokens", "agent_turn_tokens"]) {
    expect(series(text, name).map(({ value }) => value)).toEqual([21]);
  }
});

test("text is cut to 120 characters, or kept out altogether", async () => {
  const root = new DshLog(scratch(), "session-0123456789", { cwd: "/srv/secret" })
    .title("secret plan")
    .startTurn();
  root
    .spawn("child", { label: `secret${"🚀".repeat(200)}` })
    .startTurn()
    .respond({ input: 1 })
    .flush();
  const text = await (await openRig(root.flush().home)).metrics();
  expect(labelled(text, "agent_subagent_info", "label")).toEqual([`secret${"🚀".repeat(114)}`]);
  const bare = await (await openRig(root.home, { textLabels: false })).metrics();
  expect(bare).not.toContain("secret");
  expect(labelled(bare, "agent_session_info", "display")).toEqual(["2026-12-19 10:00 01234567"]);
});

test("a session that is over still shows a log turning unreadable, and new work, at the next scrape", async () => {
  const root = family(scratch(), "s", SATURDAY, ["completed"]);
  const rig = await openRig(root.home);
  const scraped = async () => {
    await rig.scan();
    const text = await rig.metrics();
    return [sum(text, "agent_session_state"), sum(text, "agent_session_tokens")];
  };
  expect([await scraped(), await scraped()]).toEqual([
    [1, 10],
    [1, 10],
  ]);
  const newer = new DshLog(root.home, "s", { version: 5 }).flush();
  expect(await scraped()).toEqual([3, 10]);
  rmSync(newer.path);
  expect(await scraped()).toEqual([1, 10]);
  root.startTurn().respond({ input: 5 }).endTurn().flush();
  expect(await scraped()).toEqual([1, 15]);
});
