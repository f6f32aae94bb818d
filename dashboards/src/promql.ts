// Small pieces of PromQL that Prometheus and VictoriaMetrics answer alike.

export const MACHINES = 'instance=~"$machine"';

export function select(metric: string, ...matchers: string[]): string {
  return `${metric}{${matchers.join(", ")}}`;
}

/**
 * The series of a selector that were in their machine's latest scrape. A restarted Prometheus writes no
 * staleness markers, so without this a series of an old `status` would count for five more minutes.
 * Remote write may deliver a scrape's other samples before `agent_exporter_ready`, hence `>=`.
 */
export function inLatestScrape(metric: string, machines: string, ...matchers: string[]): string {
  const latest = `max by (job, instance) (timestamp(${select("agent_exporter_ready", machines)}))`;
  return `timestamp(${select(metric, machines, ...matchers)}) >= on (job, instance) group_left () ${latest}`;
}

export function liveOn(machines: string, metric: string, ...matchers: string[]): string {
  return `(${select(metric, machines, ...matchers)} and ${inLatestScrape(metric, machines, ...matchers)})`;
}

/** A metric as the chosen machines that are online report it now. */
export function live(metric: string, ...matchers: string[]): string {
  return liveOn(MACHINES, metric, ...matchers);
}

export function sumBy(labels: string, expression: string): string {
  return `sum by (${labels}) (${expression})`;
}

export function maxBy(labels: string, expression: string): string {
  return `max by (${labels}) (${expression})`;
}

/**
 * For each set of labels, the first expression that has it. There is no variant with `on (...)`:
 * VictoriaMetrics would give the right side's value the left side's labels.
 */
export function firstOf(...expressions: string[]): string {
  return `(${expressions.map((expression) => `(${expression})`).join(" or ")})`;
}

/** `value` wherever `expression` has a series. */
export function constant(value: number, expression: string): string {
  return `(${expression}) * 0 + ${value}`;
}

export function withLabel(expression: string, label: string, text: string): string {
  return relabel(expression, label, "", { "": text });
}

/**
 * Sets `label` from each rule whose pattern matches the whole of `source`. The last match wins.
 * Unless `label` is there already, it must differ from `source` and some rule must match: VictoriaMetrics
 * 1.79 otherwise fills it with the value of a label that was aggregated away.
 */
export function relabel(
  expression: string,
  label: string,
  source: string,
  ...rules: Record<string, string>[]
): string {
  return rules
    .flatMap((rule) => Object.entries(rule))
    .reduce(
      (inner, [pattern, text]) => `label_replace(${inner}, "${label}", "${text}", "${source}", "${pattern}")`,
      expression,
    );
}

/** Names a subagent by its id where it has no label, as under `--no-text-labels`. */
export function namedSubagents(info: string): string {
  return relabel(relabel(info, "name", "subagent", { "(.*)": "$1" }), "name", "label", { "(?s)(.+)": "$1" });
}
