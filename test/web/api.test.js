import { beforeAll, describe, expect, it } from "vitest";
import { DshLog, SATURDAY } from "../support/dsh-log.js";
import { serve } from "../support/processes.js";
import { scratch } from "../support/scratch.js";
import { mixedHome, NOW, reading } from "./home.js";
import { ask, json } from "./http.js";

const PLUGIN = "/api/subagent-cost/summary";

let url;
beforeAll(async () => {
  ({ url } = await serve(reading(mixedHome()), { now: NOW }));
});

const ids = async (query) => (await json(`${url}/api/v1/sessions?${query}`)).sessions.map(({ id }) => id);

describe("/api/v1/sessions", () => {
  it("lists root sessions, the most recently active first, in pages", async () => {
    expect(await ids("")).toEqual(["shop", "blog", "alone", "broken"]);
    expect(await json(`${url}/api/v1/sessions?limit=2&offset=1`)).toMatchObject({
      currency: "CNY",
      total: 4,
      offset: 1,
      limit: 2,
      sessions: [{ id: "blog" }, { id: "alone" }],
    });
    expect(await ids("offset=4")).toEqual([]);
  });

  it.each([
    ["REFUND", ["shop"]],
    ["journal", ["blog"]],
    [" post  journal ", ["blog"]],
    ["alone", ["alone"]],
    ["post refund", []],
    [".*", []],
  ])("finds %j", async (q, expected) => expect(await ids(new URLSearchParams({ q }))).toEqual(expected));

  it("finds a session whose id needs escaping, in the source that is named", async () => {
    const home = scratch();
    const id = "a/b %41?会话";
    new DshLog(home, id).startTurn().respond({ input: 5 }).flush();
    const path = `${(await serve(reading(home))).url}/api/v1/sessions/${encodeURIComponent(id)}`;
    expect(await json(path)).toMatchObject({ id, lead: { total: 5 } });
    expect(await json(`${path}?source=dsh`)).toMatchObject({ id });
    expect((await ask(`${path}?source=deerflow`)).status).toBe(404);
  });
});

describe("the plugin's route", () => {
  it("answers in the plugin's shape, costliest child first", async () => {
    const summary = await json(`${url}${PLUGIN}?session=shop`);
    expect(summary).toMatchObject({
      ok: true,
      updatedAt: NOW,
      elapsedMs: 0,
      sessionId: "shop",
      currency: "CNY",
      pricing: expect.stringContaining("DeepSeek"),
      estimated: true,
      warnings: ["7100 tokens have no price and are not in the cost."],
      totals: { children: 6, tokens: { total: 2_322_100 }, cost: 0.46 },
      turns: [
        { index: 0, turn: 1, startedAt: SATURDAY + 10, children: 3, cost: 0.43 },
        { index: 1, turn: 2, children: 3, tokens: { total: 30_000 }, cost: 0.03 },
      ],
    });
    const tokens = {
      inputTokens: 200_000,
      outputTokens: 30_000,
      cacheReadTokens: 2_000_000,
      cacheWriteTokens: 0,
      total: 2_230_000,
    };
    expect(summary.children[0]).toEqual({
      id: "audit",
      label: "Audit queries",
      mode: "one-shot",
      preset: "reviewer",
      depth: 1,
      turn: 1,
      turnIndex: 0,
      startedAt: expect.any(Number),
      endedAt: expect.any(Number),
      status: "done",
      error: null,
      tokens,
      cost: 0.36,
      models: [{ model: "deepseek-flash", tokens, cost: 0.36 }],
    });
    expect(summary.children.slice(1)).toMatchObject([
      { id: "helper", depth: 2, turnIndex: 0, cost: 0.07 },
      { id: "docs", status: "done", turnIndex: 1, cost: 0.03 },
      { id: "local", tokens: { total: 7100 }, cost: null },
      { id: "silent", status: "done", tokens: null, cost: null },
      { id: "check", status: "running", endedAt: null, tokens: null, cost: null },
    ]);
  });

  it("gives zero only for a session that is known to have no subagents", async () => {
    const { totals } = await json(`${url}${PLUGIN}?session=alone`);
    expect(totals).toMatchObject({ children: 0, tokens: { total: 0 }, cost: 0 });
  });

  it("marks a child whose log is unreadable", async () => {
    const { children, warnings } = await json(`${url}${PLUGIN}?session=broken`);
    expect(children).toMatchObject([{ id: "damaged", error: "unreadable", cost: 0.01 }]);
    expect(warnings).toEqual([expect.stringContaining("damaged")]);
  });

  it("puts a stale orphan in a group of its own, with its status unknown", async () => {
    const home = scratch();
    new DshLog(home, "gone").startTurn().spawn("orphan").startTurn().respond({ input: 9 }).flush();
    const orphanage = await serve(reading(home), { now: SATURDAY + 86_400_000 });
    expect(await json(`${orphanage.url}${PLUGIN}?session=gone`)).toMatchObject({
      turns: [{ index: -1, turn: null, children: 1 }],
      children: [{ id: "orphan", turn: null, turnIndex: -1, status: "unknown", tokens: { total: 9 } }],
    });
  });
});

it.each([
  [400, "missing-session", PLUGIN, {}],
  [400, "missing-session", `${PLUGIN}?session=`, {}],
  [403, "forbidden", `${PLUGIN}?session=shop`, { headers: { host: "site.example" } }],
  [404, "not-found", `${PLUGIN}?session=nobody`, {}],
  [405, "method-not-allowed", `${PLUGIN}?session=shop`, { method: "POST" }],
  [400, "bad-request", "/api/v1/sessions?limit=0", {}],
  [400, "bad-request", "/api/v1/sessions?limit=501", {}],
  [400, "bad-request", "/api/v1/sessions?limit=ten", {}],
  [400, "bad-request", "/api/v1/sessions?offset=-1", {}],
  [404, "not-found", "/api/v1/sessions/audit", {}],
  [404, "not-found", "/api/v1/sessions/%E0%A4%A", {}],
  [404, "not-found", "/api/v2/sessions", {}],
  [405, "method-not-allowed", "/api/v1/sessions", { method: "PUT" }],
  [405, "method-not-allowed", "/api/v1/sessions/shop", { method: "DELETE" }],
])("answers %i %s to %s", async (status, error, path, request) => {
  const answer = await ask(url + path, request);
  expect(answer.status).toBe(status);
  expect(JSON.parse(answer.text)).toEqual({ ok: false, error, message: expect.any(String) });
});
