// Turns a story of what the collector served, minute by minute, into a run of `promtool test rules`.
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { PROJECT } from "../support/processes.js";
import { scratch } from "../support/scratch.js";
import { shipped } from "../support/stack.js";

const TARGET = { job: "agent-cost-exporter", instance: "collector:19464" };
const RULE_FILES = shipped("deploy/prometheus/prometheus.yml").rule_files.map(
  (name) => `deploy/prometheus/${name}`,
);
const GROUPS = RULE_FILES.flatMap((path) => shipped(path).groups);
export const ALERTS = GROUPS.flatMap((group) => group.rules).filter((rule) => rule.alert);

/** What a story may give for a minute in place of samples. */
export const SCRAPE_FAILS = [["up", {}, 0]];
export const PROMETHEUS_IS_DOWN = Symbol("no scrape, and no staleness marker after it");

function selector(name, labels) {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  return `${name}{${pairs.join(",")}}`;
}

/** A later sample of the same series replaces an earlier one. */
const scrape = (samples) =>
  new Map(samples.map(([name, labels, value]) => [selector(name, { ...TARGET, ...labels }), value]));

function inputSeries(story, minutes) {
  const scrapes = Array.from({ length: minutes + 1 }, (_, minute) => story(minute)).map((samples) =>
    samples === PROMETHEUS_IS_DOWN ? undefined : scrape(samples),
  );
  const names = new Set(scrapes.flatMap((samples) => [...(samples?.keys() ?? [])]));
  return [...names].map((series) => ({
    series,
    values: scrapes
      .map(
        (samples, minute) =>
          samples?.get(series) ?? (samples && scrapes[minute - 1]?.has(series) ? "stale" : "_"),
      )
      .join(" "),
  }));
}

/** What promtool complains of; empty when the test holds. */
function promtool(story, minutes, checks) {
  const path = join(scratch(), "test.yml");
  const content = {
    rule_files: RULE_FILES.map((file) => join(PROJECT, file)),
    evaluation_interval: "1m",
    group_eval_order: GROUPS.map((group) => group.name),
    tests: [{ interval: "1m", input_series: inputSeries(story, minutes), ...checks }],
  };
  writeFileSync(path, stringify(content));
  const { status, stdout, stderr } = spawnSync("promtool", ["test", "rules", path], { encoding: "utf8" });
  return status === 0 ? "" : `promtool exited with ${status}: ${stdout}${stderr}`;
}

/** Checks that exactly the alerts `firing(minute)` fire in each minute up to `minutes`. */
export function firingMismatches(story, minutes, firing) {
  const tests = Array.from({ length: minutes + 1 }, (_, minute) => ({
    expr: 'group by (alertname) (ALERTS{alertstate="firing"})',
    eval_time: `${minute}m`,
    exp_samples: firing(minute).map((alertname) => ({ labels: selector("", { alertname }), value: 1 })),
  }));
  return promtool(story, minutes, { promql_expr_test: tests });
}

/** Checks the one alert that a receiver would get at `minute`. */
export function messageMismatches(story, minute, { alert, labels, summary }) {
  const rule = ALERTS.find((candidate) => candidate.alert === alert);
  const description = rule.annotations.description.replace("{{ $labels.session }}", labels.session);
  const expected = {
    exp_labels: { ...TARGET, ...rule.labels, ...labels },
    exp_annotations: { summary, description },
  };
  return promtool(story, minute, {
    alert_rule_test: [{ alertname: alert, eval_time: `${minute}m`, exp_alerts: [expected] }],
  });
}
