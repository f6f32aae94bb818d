// The panels of "Spend" that count every machine, online or not.
import * as barchart from "@grafana/grafana-foundation-sdk/barchart";
import * as common from "@grafana/grafana-foundation-sdk/common";
import { FieldColorBuilder, FieldColorModeId } from "@grafana/grafana-foundation-sdk/dashboard";
import type * as stat from "@grafana/grafana-foundation-sdk/stat";
import type * as table from "@grafana/grafana-foundation-sdk/table";
import { lastDays } from "./calendar.ts";
import { costFields, costName, field, fieldsMatching, thresholds, UNKNOWN, valueMap } from "./fields.ts";
import { dailyCost, HISTORY_DAYS, lastSetting, lastValue } from "./last-known.ts";
import { figures, sortBy, tableQuery } from "./panels.ts";
import { constant, firstOf, live, MACHINES, relabel, select, sumBy, withLabel } from "./promql.ts";
import { costShares } from "./spend-breakdowns.ts";
import { DATASOURCE } from "./variables.ts";

const DAYS = { today: 'day="$today"', month: 'day=~"$month-.*"' };

/** A series of zeros. Every model's name ends as {@link costName} has it, so none is called this. */
const SPACER = "spacer";

export function againstBudget(title: string, window: keyof typeof DAYS): stat.PanelBuilder {
  const costs = dailyCost(DAYS[window]);
  const budgets = lastSetting("agent_budget", 'currency="$currency"', `window="${window}"`);
  const unpriced = `sum(${live("agent_usage_tokens", 'priced="false"', `window="${window}"`)}) > 0`;
  const anyMachine = `count(${lastValue("agent_exporter_ready")})`;
  const anyPrice = `count(${live("agent_daily_cost", 'currency="$currency"')})`;
  const firstScan = constant(UNKNOWN.collecting, `count(${select("agent_exporter_ready", MACHINES)} == 0)`);
  const budgeted = firstOf(
    `sum(${costs} and on (job, instance) ${budgets}) > 0`,
    `${constant(0, anyPrice)} unless ${unpriced}`,
  );
  return figures(title, {
    [costName("Spent")]: firstOf(
      `sum(${costs}) > 0`,
      constant(UNKNOWN.unpriced, unpriced),
      constant(0, anyPrice),
      firstScan,
      constant(UNKNOWN["nothing priced"], anyMachine),
    ),
    "Not included": constant(1, `${unpriced} and sum(${costs}) > 0`),
    [costName("Budget")]: firstOf(`sum(${budgets})`, firstScan, constant(UNKNOWN["not set"], anyMachine)),
    "Budget used": `${budgeted} / sum(${budgets})`,
  })
    .description("Budgets of several machines add up. Budget used counts only the machines that have one.")
    .noValue("No collector has reported")
    .overrides([
      field("Not included", { mappings: [valueMap({ 1: { text: "unpriced usage", color: "orange" } })] }),
      field("Budget used", { unit: "percentunit", decimals: 0, ...thresholds({ orange: 0.8, red: 1 }) }),
      ...costFields(2),
    ]);
}

export function dailyByModel(): barchart.PanelBuilder {
  const costs = sumBy("day, model", dailyCost('day!=""'));
  const named = relabel(costs, "name", "model", { "(?s)(.+)": costName("$1"), "": costName("unknown") });
  // Days with no cost keep their place, and the older days of a machine that went offline are cut.
  const days = lastDays(HISTORY_DAYS);
  const chart = firstOf(`${named} and on (day) ${days}`, withLabel(constant(0, days), "name", SPACER));
  return new barchart.PanelBuilder()
    .title(`Daily cost by model, ${HISTORY_DAYS} days ($timezone)`)
    .datasource(DATASOURCE)
    .withTarget(tableQuery(chart))
    .transformations([
      sortBy("day"),
      {
        id: "groupingToMatrix",
        options: { rowField: "day", columnField: "name", valueField: "Value", emptyValue: "null" },
      },
    ])
    .orientation(common.VizOrientation.Vertical)
    .stacking(common.StackingMode.Normal)
    .showValue(common.VisibilityMode.Never)
    .xTickLabelRotation(-45)
    .legend(
      new common.VizLegendOptionsBuilder()
        .showLegend(true)
        .displayMode(common.LegendDisplayMode.List)
        .placement(common.LegendPlacement.Bottom),
    )
    .tooltip(new common.VizTooltipOptionsBuilder().mode(common.TooltipDisplayMode.Multi))
    .colorScheme(new FieldColorBuilder().mode(FieldColorModeId.PaletteClassic))
    .noValue("No collector has reported")
    .overrides([
      fieldsMatching(/.*/, { noValue: null }),
      field(SPACER, {
        "custom.hideFrom": { legend: true, tooltip: true, viz: false },
        // It has no unit, and Grafana draws an axis for each unit.
        "custom.axisPlacement": common.AxisPlacement.Hidden,
      }),
      ...costFields(2),
    ]);
}

export function byRole(): table.PanelBuilder {
  const costs = relabel(sumBy("role", dailyCost(DAYS.month)), "name", "role", {
    lead: "Lead",
    subagent: "Subagents",
  });
  return costShares("Lead against subagents, this month", "Role", costs);
}
