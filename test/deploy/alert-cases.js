// Samples are [name, labels, value]. Times are in minutes from the start of the story.
import { SCRAPE_FAILS } from "./timeline.js";

export const LAST_WEEK = -7 * 24 * 60;
const DSH = { source: "dsh" };
const TURN = { ...DSH, session: "s1", turn: "2" };

export const healthy = (minute) => [
  ["up", {}, 1],
  ["agent_exporter_ready", {}, 1],
  ["agent_exporter_ledger_up", {}, 1],
  ["agent_exporter_source_up", DSH, 1],
  ["agent_exporter_last_scan_timestamp_seconds", DSH, minute * 60],
];

export const firstScan = [
  ["up", {}, 1],
  ["agent_exporter_ready", {}, 0],
  ["agent_exporter_ledger_up", {}, 1],
];

/** Split over two series, so that a rule has to add them up. */
export const spend = (window, amount, { currency = "CNY", workspace = "shop" } = {}) =>
  ["lead", "subagent"].map((role) => [
    "agent_spend",
    { ...DSH, workspace, role, currency, window },
    amount / 2,
  ]);

export const budget = (window, amount) => [["agent_budget", { currency: "CNY", window }, amount]];

export function subagent(id, { status = "running", cost = 0.1, start = 0, end = start, ...rest } = {}) {
  const { currency = "CNY", label = 'Audit "refunds"' } = rest;
  const labels = { ...TURN, subagent: id };
  return [
    ["agent_subagent_info", { ...labels, status, label }, 1],
    ["agent_subagent_start_timestamp_seconds", labels, start * 60],
    ["agent_subagent_duration_seconds", labels, (end - start) * 60],
    ...["flash", "pro"].map((model) => [
      "agent_subagent_cost",
      { ...labels, model, status, currency },
      cost / 2,
    ]),
  ];
}

export const subagents = (count, options) =>
  Array.from({ length: count }, (_, index) => subagent(`${options.status}-${index}`, options)).flat();

export const turn = (cost, { status = "running", start = 0, active, currency = "CNY" }) => [
  ["agent_turn_start_timestamp_seconds", TURN, start * 60],
  ["agent_turn_last_activity_timestamp_seconds", TURN, active * 60],
  ...["lead", "subagent"].map((role) => ["agent_turn_cost", { ...TURN, role, status, currency }, cost / 2]),
];

export const tokens = (count, { priced = "false", window = "1h" } = {}) =>
  ["input", "output"].map((token_type) => [
    "agent_usage_tokens",
    { ...DSH, provider: "lab", model: "coder", token_type, priced, window },
    count / 2,
  ]);

export const unreadable = (count, recent) => [
  ["agent_exporter_unreadable_logs", { ...DSH, reason: "corrupt", recent }, count],
];

/**
 * For each alert: what a healthy collector serves besides when it should fire, and near misses that should not.
 * `after` is its `for`, and `lingers` its `keep_firing_for`.
 */
export const CASES = [
  {
    alert: "AgentBudgetNearlySpent",
    firing: () => [...spend("today", 40), ...budget("today", 50)],
    labels: { currency: "CNY", window: "today" },
    summary: '80% of the "today" budget is spent.',
    quiet: {
      "at 79%": () => [...spend("today", 39.5), ...budget("today", 50)],
      "with no budget": () => spend("today", 5000),
      "with nothing spent": () => budget("today", 50),
    },
  },
  {
    alert: "AgentBudgetExceeded",
    firing: () => [...spend("month", 630), ...budget("month", 600)],
    beside: ["AgentBudgetNearlySpent"],
    labels: { currency: "CNY", window: "month" },
    summary: 'Spend is at 105% of the "month" budget.',
    quiet: {
      "when another window has the budget": () => [
        ...spend("month", 630),
        ...spend("today", 1),
        ...budget("today", 50),
      ],
    },
  },
  {
    alert: "AgentSpendSpike",
    firing: () => [...spend("1h", 5, { currency: "USD" }), ...spend("24h", 5, { currency: "USD" })],
    labels: { currency: "USD", window: "1h" },
    summary: "The last hour cost 5.00 USD, far more than the hours before.",
    quiet: {
      "for a small amount": () => [...spend("1h", 29), ...spend("24h", 29)],
      "when every hour is dear": () => [...spend("1h", 40), ...spend("24h", 40 + 23 * 11)],
    },
  },
  {
    alert: "AgentUsageUnpriced",
    firing: () => tokens(12_000),
    labels: { ...DSH, provider: "lab", model: "coder" },
    summary: "coder has no price, and used 12k tokens in the last hour.",
    quiet: {
      "for a few tokens": () => tokens(9000),
      "for priced tokens": () => tokens(1e6, { priced: "true" }),
    },
  },
  {
    alert: "AgentSubagentRunaway",
    firing: () => subagent("a1", { cost: 10.5 }),
    labels: { ...TURN, subagent: "a1", currency: "CNY" },
    summary: 'Subagent "Audit "refunds"" has cost 10.50 CNY and is still running.',
    quiet: {
      "for several cheaper ones": () => subagents(3, { status: "running", cost: 9 }),
      "once it has ended": () => subagent("a1", { cost: 50, status: "completed" }),
      "when its agent has died": () => subagent("a1", { cost: 50, status: "stale" }),
    },
  },
  {
    alert: "AgentTurnCostly",
    firing: (minute) => turn(3.2, { active: minute, currency: "USD" }),
    labels: { ...TURN, currency: "USD" },
    summary: "Turn 2 of a session has cost 3.20 USD.",
    quiet: { "below the amount for its currency": (minute) => turn(19, { active: minute }) },
  },
  {
    alert: "AgentSubagentsFailing",
    firing: (minute) => [
      ...subagents(2, { status: "failed", start: -90, end: minute }),
      ...subagents(1, { status: "timed_out", end: minute }),
      ...subagents(20, { status: "running", end: minute }),
    ],
    labels: DSH,
    summary: "3 dsh subagents failed or timed out in the last 30 minutes.",
    quiet: {
      "for two": () => subagents(2, { status: "failed" }),
      "for cancelled ones": () => subagents(5, { status: "cancelled" }),
      "for a few among many": () => [
        ...subagents(3, { status: "failed" }),
        ...subagents(10, { status: "completed" }),
      ],
    },
  },
  {
    alert: "AgentCollectorDown",
    instead: SCRAPE_FAILS,
    after: 2,
    lingers: 2,
    labels: {},
    summary: "Prometheus cannot scrape the collector, so no spend alert can fire.",
    quiet: { "when another job is down": () => [["up", { job: "node" }, 0]] },
  },
  {
    alert: "AgentCollectorStalled",
    firing: (minute) => [["agent_exporter_last_scan_timestamp_seconds", DSH, (minute - 11) * 60]],
    after: 2,
    labels: DSH,
    summary: "The collector has not finished a scan of dsh for 11m 0s.",
    quiet: {
      "when a laptop wakes": (minute) =>
        minute === 5 ? [["agent_exporter_last_scan_timestamp_seconds", DSH, -36_000]] : [],
    },
  },
  {
    alert: "AgentCollectorNotReady",
    instead: firstScan,
    after: 30,
    lingers: 2,
    labels: {},
    summary:
      "The collector's first scan has lasted over 30 minutes, and no spend alert can fire until it ends.",
    quiet: { "for a first scan of 25 minutes": (minute) => (minute < 25 ? firstScan : []) },
  },
  {
    alert: "AgentLedgerDown",
    firing: () => [["agent_exporter_ledger_up", {}, 0]],
    after: 2,
    labels: {},
    summary: "The ledger takes no writes, so new usage is not counted.",
    quiet: { "for one failed write": (minute) => [["agent_exporter_ledger_up", {}, minute === 5 ? 0 : 1]] },
  },
  {
    alert: "AgentSourceDown",
    firing: () => [
      ["agent_exporter_source_up", DSH, 0],
      ["agent_exporter_last_scan_timestamp_seconds", DSH, -3600],
    ],
    after: 2,
    labels: DSH,
    summary: "The collector cannot read its dsh source.",
    quiet: { "for a moment's lock": (minute) => [["agent_exporter_source_up", DSH, minute === 5 ? 0 : 1]] },
  },
  {
    alert: "AgentLogsUnreadable",
    firing: () => unreadable(2, "true"),
    after: 2,
    labels: { ...DSH, reason: "corrupt", recent: "true" },
    summary: "Recent dsh logs that cannot be read (corrupt): 2.",
    quiet: { "when there are none": () => unreadable(0, "true") },
  },
];
