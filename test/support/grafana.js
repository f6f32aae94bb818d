// Shows a dashboard as text: its real queries, transformations and field config, without Grafana.
import { readFileSync } from "node:fs";
import { queryFrames } from "./grafana-datasource.js";
import { fieldConfigRegistry, grafana, theme, transform } from "./grafana-library.js";
import { interpolate, loadVariables } from "./grafana-variables.js";

const COLOURS = new Map([
  ["#8e8e8e", "grey"],
  ...["blue", "green", "red", "orange", "purple"].map((name) => [
    theme.visualization.getColorByName(name).toLowerCase(),
    name,
  ]),
]);

/** `colour` is left out for ordinary text. */
function shown(display, coloured = true) {
  return {
    text: grafana.formattedValueToString(display),
    value: display.numeric,
    colour: coloured ? COLOURS.get(display.color?.toLowerCase()) : undefined,
  };
}

const texts = (cells) => Object.fromEntries(Object.entries(cells).map(([name, { text }]) => [name, text]));

/** `figures` and `text` go by name; `line` is what the panel shows, from left to right. */
function statView({ options, fieldConfig }, context) {
  const displays = grafana
    .getFieldDisplayValues({ ...context, fieldConfig, reduceOptions: options.reduceOptions })
    .map(({ display }) => display);
  const figures = Object.fromEntries(displays.map((display) => [display.title ?? "", shown(display)]));
  const line = options.textMode === "name" ? Object.keys(figures) : Object.values(texts(figures));
  return { figures, text: texts(figures), line: line.join(" · ") };
}

/** `cells` has `{ text, value, colour, links }` by row and heading, and `rows` only the text. */
function gridView({ fieldConfig }, { data }) {
  if (data.length > 1) throw new Error("The transformations left more than one frame");
  const [frame = { length: 0, fields: [] }] = data;
  const fields = frame.fields.filter(
    ({ config }) => !Object.values(config.custom?.hideFrom ?? {}).includes(true),
  );
  const columns = fields.map((field) => grafana.getFieldDisplayName(field, frame, data));
  const cell = (field, row) => ({
    ...shown(field.display(field.values[row]), field.config.custom?.cellOptions?.type === "color-text"),
    links: field.getLinks({ valueRowIndex: row }).map((link) => link.href),
  });
  const cells = Array.from({ length: frame.length }, (_, row) =>
    Object.fromEntries(fields.map((field, index) => [columns[index], cell(field, row)])),
  );
  const empty = cells.length === 0 ? (fieldConfig.defaults.noValue ?? "No data") : undefined;
  return { columns, cells, rows: cells.map(texts), empty };
}

/** `axes` has the unit of each value axis. A series that is hidden from the legend still gets one. */
function chartView(panel, context) {
  const drawn = (context.data[0]?.fields ?? []).filter(
    ({ type, config }) => type === "number" && config.custom?.axisPlacement !== "hidden",
  );
  return { ...gridView(panel, context), axes: [...new Set(drawn.map(({ config }) => config.unit))] };
}

const VIEWS = { stat: statView, table: gridView, barchart: chartView };

async function render(panel, { url, at, timeZone, variables }) {
  const fill = (text, options) => interpolate(text, variables, options);
  if (panel.type === "text") return { line: fill(panel.options.content) };
  const targets = panel.targets.map((target) => ({
    ...target,
    expr: fill(target.expr, { query: true }),
    legendFormat: fill(target.legendFormat ?? ""),
  }));
  const steps = JSON.parse(fill(JSON.stringify(panel.transformations ?? [])));
  const frames = await transform(steps, await queryFrames(url, targets, at));
  const context = { theme, timeZone, replaceVariables: (text, scopedVars) => fill(text, { scopedVars }) };
  const { fieldConfig } = panel;
  const data = grafana.applyFieldOverrides({ ...context, data: frames, fieldConfig, fieldConfigRegistry });
  return VIEWS[panel.type](panel, { ...context, data });
}

/**
 * Opens `dashboards/<name>.json` on the Prometheus-compatible server at `url`, as of `at` (epoch ms).
 * `variables` are the user's choices, such as `{ machine: ["a", "b"] }`; `timeZone` is the browser's.
 * `panels` has every panel's view by its title. One with no title goes by its type.
 */
export async function openDashboard(
  name,
  url,
  { variables: chosen = {}, at = Date.now(), timeZone = "utc" } = {},
) {
  const dashboard = JSON.parse(readFileSync(new URL(`../../dashboards/${name}.json`, import.meta.url)));
  const variables = await loadVariables(dashboard.templating.list, url, at, chosen);
  const panels = dashboard.panels.map(async (panel) => [
    interpolate(panel.title || panel.type, variables),
    await render(panel, { url, at, timeZone, variables }),
  ]);
  return { variables, panels: Object.fromEntries(await Promise.all(panels)) };
}
