import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { spawnSync } from "node:child_process";
import stringWidth from "string-width";
import { beforeAll, describe, expect, test } from "vitest";
import { DshLog, SATURDAY } from "../support/dsh-log.js";
import { MAIN, reportJson, run, serve } from "../support/processes.js";
import { scratch } from "../support/scratch.js";

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const NOW = SATURDAY + DAY + 20 * MINUTE;

const flags = (home) => ["--dsh-home", home, "--no-state", "--timezone", "Asia/Shanghai"];
const report = (home, ...args) => run(["report", ...flags(home), ...args], { now: NOW });
const json = (home, ...args) => reportJson([...flags(home), ...args], { now: NOW });

/** A home with one session, whose one turn has a finished subagent for each of `children`. */
function homeWith(children, options = {}) {
  const home = scratch();
  const root = new DshLog(home, "root", options).title(options.title ?? "Title").startTurn();
  children.forEach(({ usage = { input: 1 }, ...child }, index) =>
    root.spawn(`child-${index}`, child).startTurn().respond(usage).endTurn().flush(),
  );
  root.endTurn().flush();
  return home;
}

// Both days are off-peak. Per million tokens, Flash costs ¥1 in and ¥4 out, and Pro ¥4.5 and ¥13.5.
let home;
beforeAll(() => {
  home = scratch();
  const old = new DshLog(home, "session-aaaa1111", { cwd: "/srv/blog" }).title("Fix the feed");
  old.startTurn().respond({ input: 500_000 }).endTurn().flush();

  const root = new DshLog(home, "session-aaaa2222", { at: SATURDAY + DAY }).title("Refunds");
  root.startTurn().respond({ input: 100_000 });
  const cart = root.spawn("cart", { label: "检查支付回调（含退款）🚀", preset: "coder" }).startTurn();
  cart.spawn("deep", { label: "Read the schema" }).startTurn().respond({ input: 900 }).endTurn().flush();
  cart.respond({ input: 60_000, output: 3300 }).endTurn("max-tokens").flush();
  root
    .endTurn()
    .at(SATURDAY + DAY + 18 * MINUTE)
    .startTurn();
  const audit = root.spawn("audit", { label: "Audit refund queries", model: "deepseek-v4-pro" });
  audit.startTurn().respond({ input: 400_000, output: 10_000 }).endTurn().flush();
  root.spawn("busy", { label: "Check callbacks" }).startTurn().flush();
  root.flush();
});

describe("in the terminal", () => {
  test("the recent pills, then the latest session's panel", async () => {
    const { code, stdout } = await report(home);
    expect(code).toBe(0);
    expect(stdout).toMatchInlineSnapshot(`
      "● 4 subagents · ¥2.01  running  aaaa2222  Dec 20 10:18  shop: Refunds
      ● no subagents                  aaaa1111  Dec 19 10:00  blog: Fix the feed

      Refunds
      shop · dsh · session-aaaa2222 · 2026-12-20 10:18

      ● 4 subagents · ¥2.01
      Subagent usage ¥2.0091 · 4 subagents · 474.2k tokens · 1 running
      Lead usage 100.0k tokens · ¥0.1000

      Turn 2 · 10:18 · 2 subagents                        410.0k tokens · ¥1.9350
        Audit refund queries      deepseek-v4-pro  completed      410.0k  ¥1.9350
        Check callbacks           deepseek-flash   running    collecting
      Turn 1 · 10:00 · 2 subagents                         64.2k tokens · ¥0.0741
        检查支付回调（含退款）🚀  deepseek-flash   capped          63.3k  ¥0.0732
          Read the schema         deepseek-flash   completed         900  ¥0.0009

      Lead and subagents of 2 sessions: 1.1M tokens · ¥2.6091
      Estimate from DeepSeek's peak and off-peak list prices, not an invoice.
      "
    `);
  });

  test("columns line up around Chinese, emoji and labels that are cut", async () => {
    const labels = [
      "plain",
      "检查（退款）🚀",
      "👨‍👩‍👧 e\u0301 한글 a\u200bb",
      "长".repeat(99),
      `x${"🚀".repeat(99)}`,
      "y".repeat(999),
    ];
    const { stdout } = await report(homeWith(labels.map((label) => ({ label }))));
    const rows = stdout.split("\n").filter((line) => line.includes("deepseek-"));
    expect(rows.map((row) => stringWidth(row.split("deepseek-")[0]))).toEqual(labels.map(() => 62));
    expect(stdout).not.toContain("\uFFFD");
  });

  test("with nothing to show, it says where it looked", async () => {
    const empty = join(scratch(), "dsh");
    const { code, stdout } = await run(["report", "--no-state"], { env: { DSH_HOME: empty } });
    expect(code).toBe(0);
    expect(stdout).toContain(`No sessions yet. Looked in:\n  ${empty}\n`);
  });

  test("a closed pipe ends it quietly", () => {
    const big = homeWith(Array.from({ length: 150 }, () => ({})));
    const script = 'set -o pipefail; "$@" | head -c 1';
    const args = [
      "-c",
      script,
      "-",
      process.execPath,
      MAIN,
      "report",
      "--json",
      "--log.level=warn",
      ...flags(big),
    ];
    expect(spawnSync("bash", args, { encoding: "utf8" })).toMatchObject({
      status: 0,
      stdout: "{",
      stderr: "",
    });
  });
});

describe("narrowing", () => {
  const ids = ({ sessions }) => sessions.map(({ id }) => id);

  test.each([
    ["session-aaaa1111", "session-aaaa1111", 500_000],
    ["session-aaaa1", "session-aaaa1111", 500_000],
    ["aaaa1", "session-aaaa1111", 500_000],
    ["latest", "session-aaaa2222", 574_200],
  ])("--session %s", async (wanted, id, total) => {
    const result = await json(home, "--session", wanted);
    expect([ids(result), result.totals.total]).toEqual([[id], total]);
  });

  test("a whole id wins over the longer ids that it begins", async () => {
    const two = scratch();
    for (const id of ["ab", "abc"]) new DshLog(two, id).startTurn().flush();
    expect(ids(await json(two, "--session", "ab"))).toEqual(["ab"]);
  });

  test.each([
    [["--since", "5m"], ["session-aaaa2222"], 410_000],
    [["--since", "today"], ["session-aaaa2222"], 574_200],
    [["--since", "2026-12-20 10:10"], ["session-aaaa2222"], 410_000],
    [["--since", "2026/12/20 3:10 +01:00"], ["session-aaaa2222"], 410_000],
    [["--since", "2026-12-20T02:10:00Z"], ["session-aaaa2222"], 410_000],
    [["--until", "2026-12-20"], ["session-aaaa1111"], 500_000],
    [["--since", "yesterday", "--until", "5m"], ["session-aaaa2222", "session-aaaa1111"], 664_200],
    [["--until", "today", "--session", "latest"], ["session-aaaa1111"], 500_000],
    [["--since", "2027-1-1"], [], 0],
  ])("%j", async (args, sessions, total) => {
    const result = await json(home, ...args);
    expect([ids(result), result.totals.total]).toEqual([sessions, total]);
  });

  test.each([
    [["--session", "aaaa"], 1, /"aaaa" begins 2 session ids.*session-aaaa1111, session-aaaa2222/],
    [["--session", "%"], 1, /no session's id begins with "%"/],
    [["--session", ""], 2, /--session: expected/],
    [["--since", "12/01/2026"], 2, /--since: expected a duration .* not "12\/01\/2026"/],
    [["--since", "5"], 2, /--since: expected/],
    [["--since", "2026-12-20", "--until", "2026-12-20"], 2, /must be later than --since/],
    [["--by", "week"], 2, /--by: expected day, model, workspace or kind/],
    [["--json", "--csv"], 2, /'--json' cannot be used with option '--csv'/],
    [["--dsh-home", "/no/such/home"], 1, /\/no\/such\/home does not exist/],
  ])("%j is refused in one line", async (args, code, message) => {
    const result = await report(home, "--log.level=error", ...args);
    expect(result).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(/^error: .*\n$/) });
    expect(result.stderr).toMatch(message);
  });
});

test("--json has the documented fields and no others", async () => {
  const result = await json(home);
  const usage = {
    input: 400_000,
    output: 10_000,
    cacheRead: 0,
    cacheWrite: 0,
    total: 410_000,
    cost: 1.935,
    unpricedTokens: 0,
  };
  expect(Object.keys(result)).toEqual(["currency", "totals", "sessions", "warnings"]);
  expect(result.totals).toMatchObject({ total: 1_074_200, cost: 2.6091 });
  const [session] = result.sessions;
  expect(Object.keys(session).join(" ")).toBe(
    "source id title workspace state lastActivityAt lead subagentTotal turns subagents",
  );
  expect(session.turns[1]).toEqual({
    turn: 2,
    startedAt: "2026-12-20T02:18:00.000Z",
    status: "running",
    lead: null,
    subagentTotal: usage,
  });
  expect(session.subagents.find(({ id }) => id === "audit")).toEqual({
    id: "audit",
    parent: "session-aaaa2222",
    depth: 1,
    turn: 2,
    label: "Audit refund queries",
    kind: null,
    model: "deepseek-v4-pro",
    modelName: "deepseek-v4-pro",
    status: "completed",
    startedAt: "2026-12-20T02:18:00.020Z",
    endedAt: "2026-12-20T02:18:00.070Z",
    usage,
    models: [{ provider: "deepseek-official", model: "deepseek-v4-pro", usage }],
  });
});

describe("--by", () => {
  test.each([
    [
      "day",
      [
        ["2026-12-19", 0.5],
        ["2026-12-20", 2.1091],
      ],
    ],
    [
      "model",
      [
        ["deepseek-v4-pro", 1.935],
        ["deepseek-flash", 0.6741],
      ],
    ],
    [
      "workspace",
      [
        ["shop", 2.1091],
        ["blog", 0.5],
      ],
    ],
    [
      "kind",
      [
        [null, 2.5359],
        ["coder", 0.0732],
      ],
    ],
  ])("%s", async (by, expected) => {
    const { groups } = await json(home, "--by", by);
    expect(groups.map(({ key, usage }) => [key, usage.cost])).toEqual(expected);
  });

  test("as a table and as CSV", async () => {
    expect((await report(home, "--by", "workspace")).stdout).toMatchInlineSnapshot(`
      "Workspace   Input  Cache read  Cache write  Output  Tokens     Cost   Subagents
      shop       560.9k           0            0   13.3k  574.2k  ¥2.1091     ¥2.0091
      blog       500.0k           0            0       0  500.0k  ¥0.5000
      Total        1.1M           0            0   13.3k    1.1M  ¥2.6091     ¥2.0091

      Lead and subagents of 2 sessions: 1.1M tokens · ¥2.6091
      Estimate from DeepSeek's peak and off-peak list prices, not an invoice.
      "
    `);
    expect((await report(home, "--by", "day", "--csv")).stdout.split("\r\n")).toEqual([
      "\uFEFFday,input,output,cache_read,cache_write,total,cost,currency,unpriced_tokens,lead_cost,subagent_cost",
      "2026-12-19,500000,0,0,0,500000,0.5,CNY,0,0.5,",
      "2026-12-20,560900,13300,0,0,574200,2.1091,CNY,0,0.1,2.0091",
      "",
    ]);
  });
});

describe("--csv", () => {
  test("has a row for each lead turn and subagent, and empty cells for what is unknown", async () => {
    const place = "dsh,session-aaaa2222,Refunds,shop";
    const day = "2026-12-20";
    expect((await report(home, "--csv", "--session", "latest")).stdout.split("\r\n")).toEqual([
      "\uFEFFsource,session,title,workspace,turn,role,subagent,parent,depth,label,kind,model,status,started_at,ended_at,timezone,input,output,cache_read,cache_write,total,cost,currency,unpriced_tokens",
      `${place},1,lead,,,,,,deepseek-flash,completed,${day} 10:00:00,,Asia/Shanghai,100000,0,0,0,100000,0.1,CNY,0`,
      `${place},1,subagent,cart,session-aaaa2222,1,检查支付回调（含退款）🚀,coder,deepseek-flash,capped,${day} 10:00:00,${day} 10:00:00,Asia/Shanghai,60000,3300,0,0,63300,0.0732,CNY,0`,
      `${place},1,subagent,deep,cart,2,Read the schema,,deepseek-flash,completed,${day} 10:00:00,${day} 10:00:00,Asia/Shanghai,900,0,0,0,900,0.0009,CNY,0`,
      `${place},2,lead,,,,,,,running,${day} 10:18:00,,Asia/Shanghai,,,,,,,CNY,`,
      `${place},2,subagent,audit,session-aaaa2222,1,Audit refund queries,,deepseek-v4-pro,completed,${day} 10:18:00,${day} 10:18:00,Asia/Shanghai,400000,10000,0,0,410000,1.935,CNY,0`,
      `${place},2,subagent,busy,session-aaaa2222,1,Check callbacks,,deepseek-flash,running,${day} 10:18:00,,Asia/Shanghai,,,,,,,CNY,`,
      "",
    ]);
  });

  test("a label is never a formula, and a tiny cost is a plain decimal", async () => {
    const cells = new Map([
      ["=1+1", "'=1+1"],
      ["+1", "'+1"],
      ["-1", "'-1"],
      ["@SUM(A1)", "'@SUM(A1)"],
      ["\t\r\n =2", "'=2"],
      ["\u202e=3", "'=3"],
      ["＝4", "'＝4"],
      ["a;=5", '"a;=5"'],
      ['say "hi",\r\n=6', '"say ""hi"",\n=6"'],
    ]);
    const { stdout } = await report(
      homeWith([...cells.keys()].map((label) => ({ label, usage: { cacheRead: 1 } }))),
      "--csv",
    );
    for (const cell of cells.values()) expect(stdout).toContain(`,root,1,${cell},,deepseek-flash,`);
    expect(stdout).toContain(",1,0.00000002,CNY,0\r\n");
  });
});

describe("control characters in what the agent logged", () => {
  const NASTY = "a\u001b[2Jb\u001b]0;t\u0007c\u009b31md\re\u202ef\bg\u007f";
  const CONTROL = /[^\P{Cc}\n]|\p{Bidi_Control}/u;
  let nasty;
  beforeAll(() => {
    const child = { label: NASTY, preset: NASTY, model: NASTY, provider: NASTY };
    nasty = homeWith([child], { title: NASTY, cwd: `/srv/${NASTY}` });
    const broken = new DshLog(nasty, NASTY).startTurn().flush();
    appendFileSync(broken.path, "this is no zstd frame");
  });

  test.each([
    ["report"],
    ["report", "--json"],
    ["report", "--csv"],
    ["report", "--by", "model"],
    ["report", "--by", "kind"],
    ["report", "--by", "workspace"],
    ["report", "--session", NASTY],
    ["report", "--session", `x${NASTY}`],
    ["report", `--${NASTY}`],
    ["doctor", "--verify"],
  ])("never reach the terminal (%#)", async (...args) => {
    const { stdout, stderr } = await run([...args, ...flags(nasty)]);
    const output = (stdout + stderr).replaceAll("\r\n", "\n");
    expect(output).toMatch(/a\\(x|u00)1b\[2Jb/);
    expect(output).not.toMatch(CONTROL);
  });

  test("survive in JSON", async () => {
    expect((await json(nasty, "--session", "root")).sessions[0].subagents[0].label).toBe(NASTY);
  });
});

describe("warnings", () => {
  test("an unreadable log is a warning and a red pill, and the rest is reported", async () => {
    const damaged = scratch();
    const log = new DshLog(damaged, "root").startTurn().respond({ input: 7 }).flush();
    appendFileSync(log.path, "this is no zstd frame");
    const result = await json(damaged);
    expect(result).toMatchObject({ totals: { total: 7 }, warnings: [{ source: "dsh", path: log.path }] });

    const { code, stdout, stderr } = await run(["report", ...flags(damaged)], {
      env: { FORCE_COLOR: "1", NO_COLOR: undefined },
    });
    expect(code).toBe(0);
    expect(stdout).toContain("\u001b[31m●\u001b[39m no subagents  unreadable");
    expect(stderr.split(log.path)).toHaveLength(2);
  });

  test("a model with only a USD price points to --currency USD", async () => {
    const openai = homeWith([{ provider: "openai", model: "gpt-4o-mini", usage: { input: 1e6 } }]);
    const { stdout, stderr } = await report(openai);
    expect(stdout).toContain("● 1 subagent · unpriced");
    expect(stderr).toMatch(/gpt-4o-mini.*--currency USD/);
    expect(await json(openai, "--currency", "usd")).toMatchObject({ totals: { cost: 0.15 }, warnings: [] });
  });

  test("a model with no price at all points to doctor", async () => {
    const { stderr } = await report(homeWith([{ model: "deepseek-v9" }]));
    expect(stderr).toMatch(/deepseek-v9.*doctor/);
    expect(stderr).not.toContain("USD");
  });

  test("calls past the holiday calendar", async () => {
    const { warnings } = await json(homeWith([{}], { at: Date.parse("2099-01-05") }));
    expect(warnings).toEqual([
      { source: null, path: null, message: expect.stringContaining("holiday calendar ends") },
    ]);
  });

  test("beside a running serve, it reads the ledger and says how fresh that is", async () => {
    const shared = ["--dsh-home", home, "--state-dir", scratch()];
    const server = await serve(shared);
    const { stdout, stderr } = await run(["report", "--json", ...shared]);
    await server.stop();
    expect(JSON.parse(stdout).totals.total).toBe(1_074_200);
    expect(stderr).toMatch(/another process/i);
  });
});

test("a config file as people save it works like a clean one", async () => {
  const folder = scratch();
  new DshLog(join(folder, "我的 logs"), "root", { model: "4.5" })
    .startTurn()
    .respond({ input: 2e6, output: 1e6 })
    .flush();
  const reportUnder = (text) => {
    writeFileSync(join(folder, "config.yaml"), text);
    return reportJson(["--no-state", "--config", join(folder, "config.yaml")], {
      now: NOW,
      env: { HOME: folder },
    });
  };
  const clean = await reportUnder(
    `sources:\n  dsh:\n    - ${folder}/我的 logs\ncurrency: CNY\nprices:\n  - model: "4.5"\n    input: 1.5\n    output: 7\n`,
  );
  expect(clean.totals.cost).toBe(10);
  for (const path of ["~/我的 logs", "./我的 logs/", "[{ path: 我的 logs/sessions }]"]) {
    const saved = `\uFEFF# 价格\r\nsources:\r\n  dsh: ${path}\r\ncurrency: cny \r\nbudgets:\r\nprices:\r\n- model: 4.5\r\n  input: "1.50"\r\n  output: '7'`;
    expect(await reportUnder(saved)).toEqual(clean);
  }
});
