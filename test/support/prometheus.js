import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { eventually, freePort, start } from "./processes.js";
import { scratch } from "./scratch.js";

/** A config file that scrapes one collector every second. */
export function scrapeConfig(collectorPort) {
  const path = join(scratch(), "prometheus.yml");
  const job = {
    job_name: "agent-cost-exporter",
    static_configs: [{ targets: [`127.0.0.1:${collectorPort}`] }],
  };
  writeFileSync(path, JSON.stringify({ global: { scrape_interval: "1s" }, scrape_configs: [job] }));
  return path;
}

/** Asks a Prometheus-compatible server an instant query. */
export async function query(url, expression) {
  const body = new URLSearchParams({ query: expression });
  const answer = await (await fetch(`${url}/api/v1/query`, { method: "POST", body })).json();
  if (answer.status !== "success") throw new Error(`${answer.error} in ${expression}`);
  return answer.data.result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
}

/** Starts a real Prometheus. Pass the same `data` and `port` again to restart it. */
export async function startPrometheus(config, { data = scratch(), port } = {}) {
  port ??= await freePort();
  const url = `http://127.0.0.1:${port}`;
  const child = start("prometheus", [
    `--config.file=${config}`,
    `--storage.tsdb.path=${data}`,
    `--web.listen-address=127.0.0.1:${port}`,
  ]);
  await eventually(async () => {
    const response = await fetch(`${url}/-/ready`).catch(() => undefined);
    if (!response?.ok) throw new Error(`Prometheus is not ready: ${child.output}`);
  });
  return Object.assign(child, { url, port, data, query: (expression) => query(url, expression) });
}
