// Figures that must outlast a machine's sleep: what each machine said in its last scrape.
import { firstOf, live, MACHINES, maxBy, select } from "./promql.ts";

export const HISTORY_DAYS = 35;
const HISTORY = `${HISTORY_DAYS}d`;

const REVISION = "agent_daily_cost_revision";

/** The one series of {@link REVISION} that belongs to no day is the machine's own. */
function currentRevision(machines: string, range: string): string {
  return `last_over_time(${select(REVISION, machines, 'day=""')}[${range}])`;
}

/** A series that went away keeps an old revision, so only those of the machine's last scrape are left. */
function lastDailyCost(machines: string, range: string, matchers: string[]): string {
  const last = (metric: string): string =>
    `last_over_time(${select(metric, machines, 'currency="$currency"', ...matchers)}[${range}])`;
  const current = maxBy("job, instance", currentRevision(machines, range));
  return `${last("agent_daily_cost")} and ${last(REVISION)} == on (job, instance) group_left () ${current}`;
}

/** Every machine's daily cost, online or not. Only for `$offline` are weeks of samples read. */
export function dailyCost(...matchers: string[]): string {
  return firstOf(
    lastDailyCost(MACHINES, "1h", matchers),
    lastDailyCost('instance=~"$offline"', HISTORY, matchers),
  );
}

/** Overlaps the hour that {@link dailyCost} reads of every machine, so none falls between the two. */
export const offlineMachines =
  `${maxBy("instance", currentRevision(MACHINES, HISTORY))} unless ` +
  maxBy("instance", currentRevision(MACHINES, "30m"));

export function everSeen(metric: string, ...matchers: string[]): string {
  return `last_over_time(${select(metric, ...matchers)}[${HISTORY}])`;
}

/**
 * A setting of each machine. For one that is offline, a setting that it had dropped is told by sampling,
 * which misses a change in the machine's last five minutes.
 */
export function lastSetting(metric: string, ...matchers: string[]): string {
  const ready = select("agent_exporter_ready", MACHINES);
  const seenAt = (selector: string): string => `max_over_time(timestamp(${selector})[${HISTORY}:5m])`;
  const dropped =
    `${seenAt(select(metric, MACHINES, ...matchers))} < on (job, instance) group_left () ` +
    maxBy("job, instance", seenAt(ready));
  return firstOf(
    live(metric, ...matchers),
    `(${everSeen(metric, MACHINES, ...matchers)} unless ${dropped}) unless on (job, instance) ${ready} == 1`,
  );
}
