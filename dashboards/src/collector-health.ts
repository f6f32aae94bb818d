import type { PanelBuilder } from "@grafana/grafana-foundation-sdk/table";
import { COLOURED_TEXT, field, GREY, thresholds, valueMap } from "./fields.ts";
import { lastSetting, lastValue } from "./last-known.ts";
import { sortBy, tablePanel } from "./panels.ts";
import { constant, firstOf, live, MACHINES, maxBy, select, sumBy } from "./promql.ts";

const ready = select("agent_exporter_ready", MACHINES);

/** The first that holds is the machine's state. */
const STATES = [
  { text: "ledger not writable", color: "red", when: `${live("agent_exporter_ledger_up")} == 0` },
  { text: "first scan", color: "blue", when: `${ready} == 0` },
  { text: "source down", color: "red", when: `${live("agent_exporter_source_up")} == 0` },
  { text: "up", color: "green", when: ready },
  { text: "offline", color: GREY, when: lastValue("agent_exporter_ready") },
];

export function collectorHealth(): PanelBuilder {
  const lastScan = `min by (instance) (${live("agent_exporter_last_scan_timestamp_seconds")})`;
  const total = (metric: string): string =>
    firstOf(sumBy("instance", live(metric)), constant(0, maxBy("instance", `${ready} == 1`)));
  const stateNames = valueMap(Object.fromEntries(STATES.map(({ text, color }, i) => [i, { text, color }])));
  return tablePanel("Collector health", {
    rows: maxBy("instance, currency, timezone", lastSetting("agent_exporter_config_info")),
    columns: {
      Machine: { label: "instance" },
      State: { query: firstOf(...STATES.map(({ when }, code) => constant(code, maxBy("instance", when)))) },
      "Since last scan": { query: `clamp_min(time() - ${lastScan}, 0)` },
      "Unreadable logs": { query: total("agent_exporter_unreadable_logs") },
      "Detail left out": { query: total("agent_exporter_detail_omitted") },
      Currency: { label: "currency" },
      "Time zone": { label: "timezone" },
    },
    order: [sortBy("instance"), sortBy("State")],
    overrides: [
      field("State", { ...COLOURED_TEXT, mappings: [stateNames] }),
      field("Since last scan", { ...COLOURED_TEXT, unit: "s", decimals: 0, ...thresholds({ red: 300 }) }),
      field("Unreadable logs", { ...COLOURED_TEXT, ...thresholds({ red: 1 }) }),
    ],
    whenEmpty: "No collector has reported",
  }).description("For the cause of a fault, run `agent-cost-exporter doctor` on that machine.");
}
