// Stores that hold scrapes of the past: a running Prometheus takes only those of the present.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { reservePort } from "../support/ports.js";
import { eventually, start } from "../support/processes.js";
import { query, startPrometheus } from "../support/prometheus.js";
import { scratch } from "../support/scratch.js";

/** The samples of `{ machine, metrics, at }` scrapes, oldest first, with times in units of `unitMs`. */
function stamped(scrapes, unitMs) {
  return scrapes
    .toSorted((a, b) => a.at - b.at)
    .flatMap(({ machine, metrics, at }) =>
      [...metrics.matchAll(/^(agent_\w+)(?:\{(.*)\})? (\S+)$/gm)].map(([, name, labels, value]) => {
        const all = [labels, `job="any",instance="${machine}"`].filter(Boolean);
        return `${name}{${all.join(",")}} ${value} ${at / unitMs}\n`;
      }),
    )
    .join("");
}

export function prometheusWith(scrapes) {
  const [data, folder] = [scratch(), scratch()];
  const [samples, config] = [join(folder, "samples.txt"), join(folder, "prometheus.yml")];
  writeFileSync(samples, `${stamped(scrapes, 1000)}# EOF\n`);
  writeFileSync(config, "{}");
  execFileSync("promtool", ["tsdb", "create-blocks-from", "openmetrics", samples, data]);
  return startPrometheus(config, { data });
}

export async function victoriaMetricsWith(scrapes) {
  const address = `127.0.0.1:${await reservePort()}`;
  const url = `http://${address}`;
  const child = start("victoria-metrics", [
    `-httpListenAddr=${address}`,
    `-storageDataPath=${scratch()}`,
    "-retentionPeriod=3",
    "-search.disableCache",
  ]);
  const body = stamped(scrapes, 1);
  await eventually(() => fetch(`${url}/api/v1/import/prometheus`, { method: "POST", body }));
  await eventually(async () => {
    await fetch(`${url}/internal/force_flush`);
    const [stored] = await query(url, 'sum(count_over_time({job="any"}[60d]) keep_metric_names)');
    if (stored?.value !== body.split("\n").length - 1) throw new Error(`Not all stored: ${child.output}`);
  });
  return Object.assign(child, { url });
}
