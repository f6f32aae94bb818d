import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { dashboardFiles } from "../../dashboards/src/files.ts";
import { PROJECT } from "../support/processes.js";

it("has no JSON under dashboards/ but the dashboards, since Grafana loads all of it", () => {
  const found = readdirSync(join(PROJECT, "dashboards"), { recursive: true });
  const paths = found.filter((name) => name.endsWith(".json")).map((name) => `dashboards/${name}`);
  expect(paths.sort()).toEqual(
    dashboardFiles()
      .map(([path]) => path)
      .sort(),
  );
});

describe.each(dashboardFiles())("%s", (path, generated) => {
  const { panels, templating } = JSON.parse(generated);

  it("is what `npm run dashboards` writes", () => {
    expect(readFileSync(join(PROJECT, path), "utf8")).toBe(generated);
  });

  it("imports into any Grafana: it needs no fixed datasource, job name or recording rule", () => {
    const targets = panels.flatMap((panel) => panel.targets ?? []);
    const variables = templating.list.filter(({ type }) => type === "query");
    const askers = [...panels.filter((panel) => panel.targets), ...targets, ...variables];
    expect(new Set(askers.map(({ datasource }) => datasource.uid))).toEqual(new Set(["${datasource}"]));
    const queries = [...targets.map(({ expr }) => expr), ...variables.map(({ query }) => query.query)];
    expect(queries.filter((query) => /\bjob[=!]|\b[a-z_]+:[a-z_]/.test(query))).toEqual([]);
  });

  it("lays its panels out in full rows that do not overlap", () => {
    const covered = panels.flatMap(({ gridPos: { x, y, w, h } }) =>
      Array.from({ length: w * h }, (_, cell) => (y + Math.floor(cell / w)) * 24 + x + (cell % w)),
    );
    expect(covered.sort((a, b) => a - b)).toEqual(covered.map((_, index) => index));
  });
});
