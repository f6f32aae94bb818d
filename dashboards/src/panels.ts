// The kinds of panel that both dashboards are made of. Every query is an instant one.
import type { Builder } from "@grafana/grafana-foundation-sdk/cog";
import * as common from "@grafana/grafana-foundation-sdk/common";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import { DataqueryBuilder, PromQueryFormat } from "@grafana/grafana-foundation-sdk/prometheus";
import * as stat from "@grafana/grafana-foundation-sdk/stat";
import * as table from "@grafana/grafana-foundation-sdk/table";
import * as text from "@grafana/grafana-foundation-sdk/text";
import { fieldsMatching, type Override } from "./fields.ts";
import { DATASOURCE } from "./variables.ts";

export const SUBAGENT_USAGE_UID = "agent-cost-subagents";
export const SPEND_UID = "agent-cost-spend";

function instantQuery(index: number, expression: string): DataqueryBuilder {
  return new DataqueryBuilder().refId(refId(index)).datasource(DATASOURCE).expr(expression).instant();
}

function refId(index: number): string {
  return String.fromCharCode("A".charCodeAt(0) + index);
}

export function tableQuery(expression: string, index = 0): DataqueryBuilder {
  return instantQuery(index, expression).format(PromQueryFormat.Table);
}

const plainText = new dashboard.FieldColorBuilder().mode(dashboard.FieldColorModeId.Fixed).fixedColor("text");

/** Named figures, side by side. One whose query has no answer is left out. */
export function figures(title: string, queries: Record<string, string>): stat.PanelBuilder {
  return new stat.PanelBuilder()
    .title(title)
    .datasource(DATASOURCE)
    .targets(Object.entries(queries).map(([name, query], i) => instantQuery(i, query).legendFormat(name)))
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(["lastNotNull"]))
    .graphMode(common.BigValueGraphMode.None)
    .textMode(common.BigValueTextMode.ValueAndName)
    .orientation(common.VizOrientation.Vertical)
    .wideLayout(false)
    .text(new common.VizTextDisplayOptionsBuilder().titleSize(13).valueSize(24))
    .colorScheme(plainText);
}

export function sortBy(field: string, desc = false): dashboard.DataTransformerConfig {
  return { id: "sortBy", options: { sort: [{ field, desc }] } };
}

/** A column shows a label, or the values of a query. */
export type Column = { label: string } | { query: string };

export interface TableSpec {
  /** By heading, in order. Answers with equal labels share a row. */
  columns: Record<string, Column>;
  /** A query that gives each row its labels, where those of the columns' queries are not enough. */
  rows?: string;
  /** Runs on the merged rows, whose value fields already carry their headings. */
  order: dashboard.DataTransformerConfig[];
  overrides: Override[];
  whenEmpty: string;
}

export function tablePanel(title: string, spec: TableSpec): table.PanelBuilder {
  const columns = Object.entries(spec.columns);
  const valueColumns = columns.flatMap(([name, column]) => ("query" in column ? [{ name, ...column }] : []));
  const queries = [...valueColumns.map(({ query }) => query), ...(spec.rows ? [spec.rows] : [])];
  const valueField = (index: number): string => (queries.length > 1 ? `Value #${refId(index)}` : "Value");
  const shown = columns.map(([name, column]) => ("label" in column ? column.label : name));
  const labelHeadings = columns.flatMap(([name, column]) =>
    "label" in column ? [[column.label, name]] : [],
  );
  const valueHeadings = valueColumns.map(({ name }, index) => [valueField(index), name]);
  return (
    new table.PanelBuilder()
      .title(title)
      .datasource(DATASOURCE)
      .targets(queries.map(tableQuery))
      .transformations([
        // `Time` stays until after the merge: it is all that an empty answer shares with the others.
        { id: "merge", options: {} },
        { id: "organize", options: { renameByName: Object.fromEntries(valueHeadings) } },
        ...spec.order,
        {
          id: "organize",
          options: {
            includeByName: Object.fromEntries(shown.map((name) => [name, true])),
            indexByName: Object.fromEntries(shown.map((name, index) => [name, index])),
            renameByName: Object.fromEntries(labelHeadings),
          },
        },
      ])
      .colorScheme(plainText)
      .noValue(spec.whenEmpty)
      // The text for an empty table would also fill every empty cell.
      .overrides([fieldsMatching(/.*/, { noValue: null }), ...spec.overrides])
  );
}

export const footer = (): text.PanelBuilder =>
  new text.PanelBuilder()
    .mode(text.TextMode.Markdown)
    .content('Estimate from list or configured prices, not an invoice. Time zone of "today": $timezone')
    .transparent(true)
    .span(24)
    .height(2);

export interface DashboardSpec {
  uid: string;
  title: string;
  description: string;
  other: { title: string; uid: string };
  variables: Builder<dashboard.VariableModel>[];
  panels: Builder<dashboard.Panel>[];
}

export function buildDashboard(spec: DashboardSpec): dashboard.Dashboard {
  const link = new dashboard.DashboardLinkBuilder(spec.other.title)
    .type(dashboard.DashboardLinkType.Link)
    .icon("dashboard")
    .url(`/d/${spec.other.uid}?\${datasource:queryparam}&\${machine:queryparam}`)
    .keepTime(true)
    .build();
  const builder = new dashboard.DashboardBuilder(spec.title)
    .uid(spec.uid)
    .description(spec.description)
    .tags(["agent-cost-exporter"])
    .refresh("30s")
    // Only the end of the range matters to an instant query.
    .time({ from: "now-1h", to: "now" })
    .variables(spec.variables);
  for (const panel of spec.panels) builder.withPanel(panel);
  const built = builder.build();
  // The builder would tuck the link away in a menu.
  const links = [{ ...link, placement: undefined }];
  return { ...built, links, panels: built.panels?.map((panel, index) => ({ ...panel, id: index + 1 })) };
}
