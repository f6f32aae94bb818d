// `@grafana/data`, set up as Grafana sets it up in a browser.
import { createRequire } from "node:module";
import { JSDOM } from "jsdom";

const { window } = new JSDOM("", { url: "http://localhost/" });
Object.assign(globalThis, { window, document: window.document });
globalThis.navigator ??= window.navigator;

export const grafana = createRequire(import.meta.url)("@grafana/data");
export const theme = grafana.createTheme();

grafana.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(grafana.standardTransformers))].map((transformer) => ({
    id: transformer.id,
    name: transformer.name,
    transformation: async () => transformer,
  })),
);

const property = (id, process = grafana.identityOverrideProcessor, settings) => ({
  id,
  name: id,
  path: id.replace(/^custom\./, ""),
  isCustom: id.startsWith("custom."),
  shouldApply: () => true,
  process,
  settings,
});

/** The field options that decide text and colour. As in Grafana, only a display name takes variables. */
export const fieldConfigRegistry = new grafana.FieldConfigOptionsRegistry(() => [
  property("displayName", grafana.displayNameOverrideProcessor, { expandTemplateVars: true }),
  property("noValue", grafana.stringOverrideProcessor),
  ...["unit", "decimals", "min", "max", "color", "thresholds", "mappings", "links"].map((id) => property(id)),
  ...["custom.axisPlacement", "custom.cellOptions", "custom.hideFrom", "custom.hideFrom.viz"].map((id) =>
    property(id),
  ),
]);

/** Runs a panel's transformations. Grafana would skip an unknown one in silence. */
export function transform(steps, frames) {
  for (const { id } of steps) grafana.standardTransformersRegistry.get(id);
  return new Promise((next, error) => grafana.transformDataFrame(steps, frames).subscribe({ next, error }));
}
