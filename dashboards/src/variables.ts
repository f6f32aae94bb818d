import {
  DatasourceVariableBuilder,
  QueryVariableBuilder,
  VariableHide,
  VariableRefresh,
} from "@grafana/grafana-foundation-sdk/dashboard";
import { lastDays } from "./calendar.ts";
import { knownMachines, lastSetting, offlineMachines } from "./last-known.ts";
import { firstOf, live, MACHINES, maxBy, select } from "./promql.ts";

export const DATASOURCE = { type: "prometheus", uid: "${datasource}" };
const ALL = { text: "All", value: "$__all" };

/** Offers the values that `label` has in the answer to `expression`, in its order, at every refresh. */
class LabelVariable extends QueryVariableBuilder {
  constructor(name: string, label: string, expression: string) {
    super(name);
    this.datasource(DATASOURCE)
      .query({ query: `query_result(${expression})`, refId: name })
      .regex(`/[{,]${label}="([^"]+)/`)
      .refresh(VariableRefresh.OnTimeRangeChanged);
  }

  /** Also keeps it out of the address: a bookmark would otherwise bring back the day it was made. */
  derived(): this {
    this.internal.skipUrlSync = true;
    return this.hide(VariableHide.HideVariable);
  }
}

export const datasource = new DatasourceVariableBuilder("datasource")
  .label("Data source")
  .type("prometheus")
  .current({ text: "Prometheus", value: "prometheus" });

export const machine = new LabelVariable("machine", "instance", knownMachines)
  .label("Machine")
  .sort(1)
  .multi(true)
  .includeAll(true)
  .allValue(".*")
  .current(ALL);

const ACTIVITY = "agent_session_last_activity_timestamp_seconds";

function byActivity(read: (metric: string) => string): string {
  const names = maxBy("session, display", read("agent_session_info"));
  return `${names} * on (session) group_left () ${maxBy("session", read(ACTIVITY))}`;
}

// Grafana drops a choice that is no longer offered, even for one refresh. So sessions stay listed for two
// weeks, below the live ones: a missed scrape keeps the choice, and the dashboard can say where one went.
const pastSessions = byActivity((metric) =>
  firstOf(...["1h", "14d:1h"].map((range) => `max_over_time(${select(metric, MACHINES)}[${range}])`)),
);

export const session = new LabelVariable(
  "session",
  "session",
  `sort_desc(${firstOf(byActivity(live), `${pastSessions} - time()`)})`,
)
  .label("Session")
  .regex('/[{,]session="(?<value>[^"]+)|[{,]display="(?<text>[^"]+)/g');

/** The machine that the session is read from, so that one copied to a second machine counts once. */
export const holder = new LabelVariable(
  "holder",
  "instance",
  `sort_desc(${maxBy("instance", live(ACTIVITY, 'session="$session"'))})`,
).derived();

const CONFIG = "agent_exporter_config_info";

/** The most common value comes first, and is chosen. */
function setting(name: string, configs: string): LabelVariable {
  return new LabelVariable(name, name, `sort_desc(count by (${name}) (${configs}))`);
}

export const currency = setting("currency", lastSetting(CONFIG)).label("Currency");
export const timezone = setting("timezone", lastSetting(CONFIG)).derived();

/** The holder's, or without one any machine's. */
function holderSetting(name: string): LabelVariable {
  const own = `count by (${name}) (${live(CONFIG, 'instance="$holder"')})`;
  const any = `0 * count by (${name}) (${select(CONFIG, MACHINES)})`;
  return new LabelVariable(name, name, `topk(1, ${firstOf(own, any)})`).derived();
}

export const holderCurrency = holderSetting("currency");
export const holderTimezone = holderSetting("timezone");

export const offline = new LabelVariable("offline", "instance", offlineMachines)
  .multi(true)
  .includeAll(true)
  .current(ALL)
  .derived();

export const today = new LabelVariable("today", "day", lastDays(1)).derived();
export const month = new LabelVariable("month", "day", lastDays(1)).regex('/day="(.{7})/').derived();
