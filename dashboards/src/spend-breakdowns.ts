// The panels of "Spend" that count the machines that are online.
import type * as stat from "@grafana/grafana-foundation-sdk/stat";
import type * as table from "@grafana/grafana-foundation-sdk/table";
import { costFields, costName, COUNT, field, fieldsMatching, fixedColour, HIDDEN, STATUS } from "./fields.ts";
import { figures, sortBy, SUBAGENT_USAGE_UID, tablePanel, type Column } from "./panels.ts";
import { constant, firstOf, live, maxBy, namedSubagents, relabel, sumBy, withLabel } from "./promql.ts";

const ONLINE = "Counts the machines that are online.";
const COST = costName("Cost");
const IN_CURRENCY = 'currency="$currency"';
const THIS_MONTH = 'window="month"';
const TOP = 10;

/** A bar for each `name` in `costs`, dearest first. */
export function costShares(title: string, heading: string, costs: string): table.PanelBuilder {
  const bar = { min: 0, "custom.cellOptions": { type: "gauge", mode: "basic" }, ...fixedColour("blue") };
  return tablePanel(title, {
    columns: { [heading]: { label: "name" }, [COST]: { query: `${costs} > 0` } },
    order: [sortBy(COST, true)],
    overrides: [...costFields(2), fieldsMatching(/^Cost/, bar)],
    whenEmpty: "No cost reported",
  });
}

export function byWorkspace(): table.PanelBuilder {
  const costs = sumBy("workspace", live("agent_spend", IN_CURRENCY, THIS_MONTH));
  const named = relabel(costs, "name", "workspace", { "(?s)(.+)": "$1", "": "(no name)" });
  return costShares("By workspace, this month", "Workspace", named).description(ONLINE);
}

export function cacheHitShare(): stat.PanelBuilder {
  const share = (window: string): string => {
    const tokens = (types: string): string =>
      `sum(${live("agent_usage_tokens", `window="${window}"`, `token_type=~"${types}"`)})`;
    return `${firstOf(tokens("cache_read"), "vector(0)")} / (${tokens("input|cache_read|cache_write")} > 0)`;
  };
  return figures("Cache hit share", { Today: share("today"), "This month": share("month") })
    .description(`The share of prompt tokens that were read from the cache. ${ONLINE}`)
    .unit("percentunit")
    .decimals(1)
    .noValue("No usage reported");
}

export function unpricedTokens(): table.PanelBuilder {
  const tokens = sumBy("provider, model", live("agent_usage_tokens", 'priced="false"', THIS_MONTH));
  return tablePanel("Unpriced tokens, this month", {
    columns: {
      Model: { label: "model" },
      Provider: { label: "provider" },
      Tokens: { query: `${tokens} > 0` },
    },
    order: [sortBy("Tokens", true)],
    overrides: [field("Tokens", COUNT)],
    whenEmpty: "None reported",
  }).description(`No cost includes these. Give the model a price in the config. ${ONLINE}`);
}

const OPEN_SESSION = {
  title: "Open the session",
  url:
    `/d/${SUBAGENT_USAGE_UID}?var-session=\${__data.fields.session:percentencode}` +
    "&${datasource:queryparam}&${machine:queryparam}&${__url_time_range}",
};

/** The dearest of a level, each with a link to its session. The first column is `name`. */
function dearest(
  level: "session" | "subagent",
  names: string,
  columns: Record<string, Column>,
): table.PanelBuilder {
  const key = level === "session" ? "instance, session" : "instance, session, subagent";
  const top = `topk(${TOP}, ${sumBy(key, live(`agent_${level}_cost`, IN_CURRENCY))})`;
  const partlyUnpriced = sumBy(key, live(`agent_${level}_tokens`, 'priced="false"'));
  const noted = firstOf(
    withLabel(`${names} and on (${key}) ${partlyUnpriced}`, "note", "+ unpriced"),
    `${names} unless on (${key}) ${partlyUnpriced}`,
  );
  return tablePanel(`Dearest ${level}s in the detail window`, {
    columns: {
      ...columns,
      Machine: { label: "instance" },
      [COST]: { query: `${top} * on (${key}) group_right () (${constant(1, noted)})` },
      Note: { label: "note" },
      session: { label: "session" },
    },
    order: [sortBy(COST, true)],
    overrides: [
      field("name", { links: [OPEN_SESSION], "custom.minWidth": 240 }),
      field("session", HIDDEN),
      field("Status", STATUS),
      ...costFields(4),
    ],
    whenEmpty: "No cost reported",
  }).description(ONLINE);
}

export function dearestSessions(): table.PanelBuilder {
  const info = maxBy("instance, session, display, workspace", live("agent_session_info"));
  return dearest("session", relabel(info, "name", "display", { "(.*)": "$1" }), {
    Session: { label: "name" },
    Workspace: { label: "workspace" },
  });
}

export function dearestSubagents(): table.PanelBuilder {
  const info = maxBy("instance, session, subagent, label, model_name, status", live("agent_subagent_info"));
  return dearest("subagent", namedSubagents(info), {
    Subagent: { label: "name" },
    Model: { label: "model_name" },
    Status: { label: "status" },
  });
}
