import { expect, onTestFinished, test } from "vitest";
import { emptyBatch } from "../../src/facts/facts.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { scratch } from "../support/scratch.js";

const NOTHING = {
  parent: null,
  turn: null,
  install: null,
  endedAt: null,
  label: null,
  workspace: null,
  kind: null,
  mode: null,
  model: null,
};
const session = (fields) => ({
  ...NOTHING,
  id: "s",
  depth: 0,
  createdAt: 0,
  lastActivityAt: 100,
  status: "running",
  progress: 2,
  fold: 1,
  cut: 0,
  ...fields,
});
const call = (key, time, input) => ({
  session: "s",
  key,
  turn: "1",
  time,
  provider: "p",
  model: "m",
  purpose: "response",
  input,
  output: 0,
  cacheRead: 0,
  cacheWrite: 0,
});
const snapshot = (time, prompt, output) => ({
  session: "s",
  turn: "1",
  scope: "lead",
  subject: "",
  time,
  prompt,
  cacheRead: 0,
  output,
  total: prompt + output,
});

async function open(stateDir = null) {
  const ledger = await Ledger.open(stateDir);
  onTestFinished(() => ledger.close());
  return Object.assign(ledger, {
    put: (facts) => ledger.commit("dsh", { ...emptyBatch(), ...facts }),
    inputs: () => ledger.recordsOf("dsh", ["s"])[0].calls.map(({ input }) => input),
  });
}

test("a batch that fails leaves neither its facts nor its cursor", async () => {
  const ledger = await open();
  const cursors = [{ key: "/log", mark: "m", state: "{}" }];
  expect(() =>
    ledger.put({ sessions: [session()], cursors, calls: [call("a", 1, 1), call("b", null, 2)] }),
  ).toThrow(/NOT NULL/);
  expect([[...ledger.records()], ledger.marks("dsh", "/")]).toEqual([[], new Map()]);
  ledger.put({ sessions: [session()], cursors, calls: [call("a", 1, 1)] });
  expect([ledger.inputs(), ledger.marks("dsh", "/"), ledger.marks("dsh", "/other")]).toEqual([
    [1],
    new Map([["/log", "m"]]),
    new Map(),
  ]);
});

test("a commit reports only the calls that are new", async () => {
  const ledger = await open();
  ledger.put({ sessions: [session()], calls: [call("a", 1, 1)] });
  expect(ledger.put({ calls: [call("a", 1, 1), call("b", 2, 20)] }).calls).toEqual([call("b", 2, 20)]);
});

test("a higher fold version replaces a session's calls and status, and what it saw before is not new", async () => {
  const ledger = await open();
  ledger.put({
    sessions: [session({ status: "failed", progress: 9 })],
    calls: [call("a", 1, 1), call("wrong", 2, 20)],
  });
  const changes = ledger.put({
    sessions: [session({ fold: 2, status: "capped" })],
    calls: [call("a", 1, 5)],
  });
  expect(changes).toMatchObject({ replaced: ["s"], calls: [], sessions: [{ status: "capped" }] });
  expect(ledger.inputs()).toEqual([5]);
});

test("a higher fold version of an older backup replaces only the calls of its time", async () => {
  const ledger = await open();
  ledger.put({
    sessions: [session({ status: "completed", progress: 3 })],
    calls: [call("a", 1, 1), call("b", 90, 20)],
  });
  const changes = ledger.put({
    sessions: [session({ fold: 2, lastActivityAt: 50 })],
    calls: [call("a", 1, 5)],
  });
  expect([ledger.inputs(), changes.sessions[0].status]).toEqual([[5, 20], "completed"]);
});

test("a parent's mention never replaces a child's calls", async () => {
  const ledger = await open();
  ledger.put({ sessions: [session()], calls: [call("a", 1, 1)] });
  expect(ledger.put({ sessions: [session({ fold: 2, progress: -1 })] }).replaced).toEqual([]);
  expect(ledger.put({ sessions: [session({ fold: 2 })] }).replaced).toEqual(["s"]);
});

test("a copy of a fork that ends inside its seed is ignored", async () => {
  const ledger = await open();
  ledger.put({ sessions: [session({ cut: 1 })], calls: [call("own", 9, 1)] });
  ledger.put({ sessions: [session()], calls: [call("inherited", 1, 20)] });
  expect(ledger.inputs()).toEqual([1]);
});

test("a snapshot is kept only as far as it raises its figure", async () => {
  const ledger = await open();
  const snapshots = [snapshot(1, 10, 5), snapshot(2, 10, 5), snapshot(3, 4, 1), snapshot(4, 30, 2)];
  ledger.put({ sessions: [session()], snapshots });
  expect(ledger.recordsOf("dsh", ["s"])[0].snapshots).toEqual([
    snapshot(1, 10, 5),
    { ...snapshot(4, 30, 5), total: 32 },
  ]);
});

test("text that SQLite cannot hold is the same in the commit as on reading back", async () => {
  const ledger = await open();
  const { sessions } = ledger.put({ sessions: [session({ label: "a\0b\ud83dc🚀" })] });
  expect([sessions[0].label, ledger.recordsOf("dsh", ["s"])[0].session.label]).toEqual([
    "a\uFFFDb\uFFFDc🚀",
    "a\uFFFDb\uFFFDc🚀",
  ]);
});

test("a scope takes whole families, and ends even where parents form a cycle", async () => {
  const ledger = await open();
  const links = { root: null, busy: "root", sibling: "root", quiet: null, a: "b", b: "a" };
  const sessions = Object.entries(links).map(([id, parent]) =>
    session({ id, parent, lastActivityAt: id === "busy" ? 500 : 100 }),
  );
  ledger.put({ sessions });
  const ids = (scope) =>
    [...ledger.records(scope)]
      .flat()
      .map((record) => record.session.id)
      .sort();
  expect(ids({ since: 200 })).toEqual(["busy", "root", "sibling"]);
  expect(ids({ session: { source: "dsh", id: "a" } })).toEqual(["a", "b"]);
});

test("a second opener can read what the writer commits, and cannot write", async () => {
  const stateDir = scratch();
  const [writer, reader] = [await open(stateDir), await open(stateDir)];
  writer.put({ sessions: [session()], calls: [call("a", 1, 1)] });
  expect([writer.writable, reader.writable, reader.inputs()]).toEqual([true, false, [1]]);
  expect(() => reader.put({ calls: [call("b", 2, 2)] })).toThrow(/readonly/);
});
