// Figures that must outlast a machine's sleep: what each machine said in its last scrape.
import { firstOf, live, MACHINES, maxBy, select } from "./promql.ts";

export const HISTORY_DAYS = 35;
const HISTORY = `${HISTORY_DAYS}d`;

const READY = "agent_exporter_ready";
const REVISION = "agent_daily_cost_revision";
/** The one series of {@link REVISION} that belongs to no day is the machine's own. */
const OWN = 'day=""';

function last(range: string, metric: string, ...matchers: string[]): string {
  return `last_over_time(${select(metric, ...matchers)}[${range}])`;
}

export const knownMachines = maxBy("instance", last(HISTORY, READY));

/** Overlaps the hour that {@link lookingBack} reads of every machine, so none falls between the two. */
export const offlineMachines =
  `${maxBy("instance", last(HISTORY, READY, MACHINES))} unless ` +
  maxBy("instance", last("30m", REVISION, MACHINES, OWN));

/** Weeks of samples are slow to read, so they are read only for machines that need it. */
function lookingBack(read: (machines: string, range: string) => string): string {
  return firstOf(read(MACHINES, "1h"), read('instance=~"$offline"', HISTORY));
}

export function lastValue(metric: string, ...matchers: string[]): string {
  return lookingBack((machines, range) => last(range, metric, machines, ...matchers));
}

/** A series that went away keeps an old revision, so only those of each machine's last scrape count. */
export function dailyCost(days: string): string {
  return lookingBack((machines, range) => {
    const lastOf = (metric: string): string => last(range, metric, machines, 'currency="$currency"', days);
    const current = maxBy("job, instance", last(range, REVISION, machines, OWN));
    return `${lastOf("agent_daily_cost")} and ${lastOf(REVISION)} == on (job, instance) group_left () ${current}`;
  });
}

/**
 * A setting of each machine. For one that is offline, a setting that it had dropped is told by sampling,
 * which misses a change in the machine's last minutes.
 */
export function lastSetting(metric: string, ...matchers: string[]): string {
  const kept = lookingBack((machines, range) => {
    // Not `timestamp()`: in a subquery of weeks it takes Prometheus 2.42 over a minute.
    const seenAt = (selector: string): string => `max_over_time((${selector} * 0 + time())[${range}:5m])`;
    const dropped =
      `${seenAt(select(metric, machines, ...matchers))} < on (job, instance) group_left () ` +
      maxBy("job, instance", seenAt(select(READY, machines)));
    return `${last(range, metric, machines, ...matchers)} unless ${dropped}`;
  });
  return firstOf(
    live(metric, ...matchers),
    `${kept} unless on (job, instance) ${select(READY, MACHINES)} == 1`,
  );
}
