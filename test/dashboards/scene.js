// A collector, a real Prometheus with the shipped config, and the dashboards on top.
import { DateTime } from "luxon";
import { DshLog } from "../support/dsh-log.js";
import { openDashboard } from "../support/grafana.js";
import { eventually, reportJson, serve } from "../support/processes.js";
import { startPrometheus } from "../support/prometheus.js";
import { shippedPrometheusConfig } from "../support/stack.js";

export const MINUTE = 60_000;
export const DAY = 24 * 60 * MINUTE;

/** Prometheus has no fixed clock, so the tests live where it is about noon and no day ends under them. */
const hoursBehindUtc = new Date().getUTCHours() - 12;
export const ZONE = `Etc/GMT${hoursBehindUtc < 0 ? "" : "+"}${hoursBehindUtc}`;
export const localDay = (time) => DateTime.fromMillis(time, { zone: ZONE }).toISODate();

export const USAGE = { input: 120_000, output: 31_000, cacheRead: 450_000 };
export const NO_PRICE = { model: "house-model", provider: "in-house" };

/** A root session in its first turn, with one response of the lead's. */
export function conversation(home, id, at, options) {
  return new DshLog(home, id, { at, ...options }).title(`About ${id}`).startTurn().respond(USAGE);
}

/** Spawns a subagent that responds once, and ends unless `ending` is null. */
export function delegate(parent, id, { usage = USAGE, ending = "completed", ...options } = {}) {
  const child = parent.spawn(id, options).startTurn();
  if (usage) child.respond(usage);
  if (ending) child.endTurn(ending);
  parent.at(parent.time + 1000);
  return child.flush();
}

export function scraped(prometheus, machines = 1) {
  return eventually(async () => {
    const ready = await prometheus.query("agent_exporter_ready == 1");
    if (ready.length < machines) throw new Error("Not scraped yet");
  });
}

/** `sources` go to both `serve` and `report`, and `serving` to `serve` alone. */
export async function watch(sources, { serving = [], ...options } = {}) {
  const args = ["--no-state", `--timezone=${ZONE}`, ...sources];
  const collector = await serve([...args, ...serving], options);
  const config = shippedPrometheusConfig(collector.port);
  const scene = {
    collector,
    config,
    prometheus: await startPrometheus(config),
    report: (...more) => reportJson([...args, ...more], options),
    open: (name, variables, at) => openDashboard(name, scene.prometheus.url, { variables, at }),
    session: async (session) => (await scene.open("subagent-usage", { session })).panels,
    stop: () => Promise.all([collector.stop(), scene.prometheus.stop("SIGKILL")]),
  };
  await scraped(scene.prometheus);
  return scene;
}
