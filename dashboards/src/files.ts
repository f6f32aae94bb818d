import { spend } from "./spend.ts";
import { subagentUsage } from "./subagent-usage.ts";

/** The text of each generated file, by its path in the project. */
export function dashboardFiles(): [path: string, text: string][] {
  return Object.entries({ "subagent-usage": subagentUsage(), spend: spend() }).map(([name, dashboard]) => [
    `dashboards/${name}.json`,
    `${JSON.stringify(dashboard, null, 2)}\n`,
  ]);
}
