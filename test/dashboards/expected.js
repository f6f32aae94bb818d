// What the dashboards should show, worked out from `report --json` alone.
import { DateTime } from "luxon";
import { expect } from "vitest";

const SYMBOLS = { CNY: "¥", USD: "$" };
const DOT_COLOURS = { none: "grey", done: "green", running: "blue", error: "red" };

export const count = (number) => number.toLocaleString("en-US");

/** Either rounding passes where the amount lies halfway. */
export function money(amount, currency, decimals) {
  const text = (near) =>
    amount > 0 && near < 10 ** -decimals / 2
      ? `<${SYMBOLS[currency]}${(10 ** -decimals).toFixed(decimals)}`
      : SYMBOLS[currency] + Math.abs(near).toFixed(decimals);
  return expect.toBeOneOf([text(amount - 1e-9), text(amount + 1e-9)]);
}

const running = (subagents) => subagents.filter(({ status }) => status === "running").length;
const clock = (iso) => DateTime.fromISO(iso, { zone: "utc", locale: "en-US" }).toFormat("MMM d, HH:mm");
const withoutBlanks = (row) => Object.fromEntries(Object.entries(row).filter(([, text]) => text));

/** The report gives a total of zero where there are no subagents; the dashboards give none. */
const totalOf = ({ subagentTotal }) => (subagentTotal?.total ? subagentTotal : null);

function subagentCount({ length }, total, state) {
  if (length === 0 && total) return "unlisted subagents";
  if (length === 0) return state === "error" ? "subagents unknown" : "no subagents";
  return length === 1 ? "1 subagent" : `${length} subagents`;
}

function beyondRows(total, subagents) {
  const rest = (key) => subagents.reduce((left, { usage }) => left - (usage?.[key] ?? 0), total?.[key] ?? 0);
  const [tokens, unpricedTokens] = [rest("total"), rest("unpricedTokens")];
  return tokens > 0 && { total: tokens, unpricedTokens, cost: tokens > unpricedTokens ? rest("cost") : null };
}

/** The words for one session's usage. `hidden` is for a source whose config hides it. */
function wording(currency, hidden) {
  const cost = (usage, decimals = 4) =>
    usage.cost === null ? "unpriced" : money(usage.cost, currency, decimals);
  const why = (subagents) => (hidden ? "hidden" : running(subagents) ? "collecting" : "unavailable");
  const cells = (usage, otherwise) =>
    withoutBlanks({
      Tokens: usage ? count(usage.total) : otherwise,
      [`Cost (${currency})`]: usage ? cost(usage) : otherwise,
      "Unpriced tokens": usage?.unpricedTokens && count(usage.unpricedTokens),
    });
  return { currency, cost, why, cells };
}

function turnRows(turn, session, { currency, cost, why, cells }) {
  const subagents = session.subagents
    .filter((subagent) => subagent.turn === turn.turn)
    .map((subagent) => ({ ...subagent, name: subagent.label || subagent.id }))
    .sort((a, b) => a.startedAt.localeCompare(b.startedAt) || a.name.localeCompare(b.name, "en"));
  const total = totalOf(turn);
  if (subagents.length === 0 && !total) return [];
  const heading = {
    Turn: turn.turn === null ? "Unattributed" : `Turn ${turn.turn}`,
    Started: clock(turn.startedAt),
    Subagent: subagentCount(subagents, total),
    ...cells(total, why(subagents)),
    [`Lead's cost (${currency})`]: turn.lead && cost(turn.lead),
  };
  const rows = subagents.map((subagent) => {
    const others = new Set(subagent.models.map(({ model }) => model)).size - 1;
    return {
      Started: clock(subagent.startedAt),
      Subagent: subagent.name,
      Model: others > 0 ? `${subagent.modelName} +${others}` : subagent.modelName,
      Status: subagent.status.replace("_", " "),
      ...cells(subagent.usage, why([subagent])),
    };
  });
  const unlisted = beyondRows(total, subagents);
  const rest = unlisted ? [{ Subagent: "Not attributed to a listed subagent", ...cells(unlisted) }] : [];
  return [heading, ...rows, ...rest];
}

/** Checks every panel of "Subagent usage" against one session of a report. */
export function expectSessionShown(panels, session, currency, { hidden = false } = {}) {
  const words = wording(currency, hidden);
  const [{ subagents }, total] = [session, totalOf(session)];
  const missing = subagents.length > 0 ? words.why(subagents) : undefined;

  const { State, ...pill } = panels.Subagents.text;
  expect([State[0], panels.Subagents.figures.State.colour]).toEqual(["●", DOT_COLOURS[session.state]]);
  expect(pill).toEqual(
    withoutBlanks({
      Count: subagentCount(subagents, total, session.state),
      [`Cost (${currency})`]: total ? words.cost(total, 2) : missing,
      Unpriced: total?.unpricedTokens > 0 && total.cost !== null && "+ unpriced",
    }),
  );
  expect(panels["Subagent usage"].text).toEqual({
    ...words.cells(total, missing ?? (session.state === "error" ? "unavailable" : "none")),
    Subagents: count(subagents.length),
    Running: count(running(subagents)),
  });
  const noLead = hidden && subagents.length > 0 ? "hidden" : "not reported";
  expect(panels["Lead usage"].text).toEqual(words.cells(session.lead, noLead));

  const newestFirst = session.turns.toSorted((a, b) => (b.turn ?? -1) - (a.turn ?? -1));
  const rows = newestFirst.flatMap((turn) => turnRows(turn, session, words));
  expect(panels["Subagents by turn"].rows.map(withoutBlanks)).toEqual(rows.map(withoutBlanks));
}

export const sum = (numbers) => numbers.reduce((total, number) => total + (number || 0), 0);

/** The total of a table's column, or of all the bars of a chart. */
export function columnTotal({ cells }, heading = /\((CNY|USD)\)$/) {
  return sum(cells.flatMap(Object.entries).map(([name, { value }]) => heading.test(name) && value));
}

function expectDearest(panel, entries, currency) {
  const dearest = entries.filter(({ cost }) => cost !== null).sort((a, b) => b.cost - a.cost);
  expect(panel.rows.map((row) => row[`Cost (${currency})`])).toEqual(
    dearest.slice(0, 10).map(({ cost }) => money(cost, currency, 4)),
  );
  for (const cells of panel.cells) {
    const { text, links } = cells[panel.columns[0]];
    const session = new URL(links[0], "http://localhost").searchParams.get("var-session");
    expect(entries).toContainEqual({
      session,
      name: expect.toSatisfy((name) => text.includes(name)),
      cost: expect.closeTo(cells[`Cost (${currency})`].value, 8),
      partlyUnpriced: cells.Note?.text === "+ unpriced",
    });
  }
}

/** Checks "Spend" against the reports since each of three days; `detailed` are the sessions with detail. */
export function expectSpendShown(panels, { zone, today, month, history, detailed = history.sessions }) {
  const { currency } = month;
  const spent = `Spent (${currency})`;
  expect(panels[`Today (${zone})`].text[spent]).toEqual(money(today.totals.cost ?? 0, currency, 2));
  expect(panels["This month"].text[spent]).toEqual(money(month.totals.cost, currency, 2));
  expect(columnTotal(panels[`Daily cost by model, 35 days (${zone})`])).toBeCloseTo(history.totals.cost, 6);

  const cost = (sessions, ...shares) => sum(sessions.flatMap((one) => shares.map((key) => one[key]?.cost)));
  const shares = (panel) => panel.rows.map((row) => Object.values(row));
  const ranked = (entries) =>
    entries
      .filter(([, amount]) => amount > 0)
      .sort((a, b) => b[1] - a[1])
      .map(([name, amount]) => [name, money(amount, currency, 2)]);
  expect(shares(panels["Lead against subagents, this month"])).toEqual(
    ranked([
      ["Lead", cost(month.sessions, "lead")],
      ["Subagents", cost(month.sessions, "subagentTotal")],
    ]),
  );
  const workspaces = [...new Set(month.sessions.map(({ workspace }) => workspace))].map((workspace) => {
    const sessions = month.sessions.filter((session) => session.workspace === workspace);
    return [workspace ?? "(no name)", cost(sessions, "lead", "subagentTotal")];
  });
  expect(shares(panels["By workspace, this month"])).toEqual(ranked(workspaces));

  const { input, cacheRead, cacheWrite, unpricedTokens } = month.totals;
  const hitShare = panels["Cache hit share"].figures["This month"];
  expect(hitShare.value).toBeCloseTo(cacheRead / (input + cacheRead + cacheWrite), 8);
  expect(columnTotal(panels["Unpriced tokens, this month"], /^Tokens$/)).toBe(unpricedTokens);

  const entry = (session, name, usages) => ({
    session: session.id,
    name: name ?? "",
    cost: usages.some((usage) => usage && usage.cost !== null)
      ? sum(usages.map((usage) => usage?.cost))
      : null,
    partlyUnpriced: usages.some((usage) => usage?.unpricedTokens > 0),
  });
  expectDearest(
    panels["Dearest sessions in the detail window"],
    detailed.map((one) => entry(one, one.title?.split(/["\\]/)[0], [one.lead, one.subagentTotal])),
    currency,
  );
  expectDearest(
    panels["Dearest subagents in the detail window"],
    detailed.flatMap((one) => one.subagents.map(({ label, usage }) => entry(one, label, [usage]))),
    currency,
  );
}

/** The three reports that {@link expectSpendShown} takes, as of `now`. */
export async function spendReports(scene, zone, now = Date.now()) {
  const local = DateTime.fromMillis(now, { zone });
  const [today, month, history] = await Promise.all(
    [local, local.startOf("month"), local.minus({ days: 34 })].map((day) =>
      scene.report(`--since=${day.toISODate()}`),
    ),
  );
  return { zone, today, month, history };
}
