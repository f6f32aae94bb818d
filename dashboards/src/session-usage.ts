// The chosen session's tokens and cost, with a word in place of what is unknown.
import { UNKNOWN } from "./fields.ts";
import { constant, firstOf, inLatestScrape, liveOn, select, sumBy } from "./promql.ts";

const HOLDER = 'instance="$holder"';
const SESSION = 'session="$session"';

export const LEAD = 'role="lead"';
export const SUBAGENTS = 'role="subagent"';
export const UNPRICED = 'priced="false"';

export function ofSession(metric: string, ...matchers: string[]): string {
  return liveOn(HOLDER, metric, SESSION, ...matchers);
}

/** Why a group of subagents has no figure. Of several reasons, the lowest code wins. */
export function whyUnknown(labels: string): string {
  const info = "agent_subagent_info";
  const codes = (["hidden", "collecting", "unavailable"] as const).map(
    (usage) => `${select(info, HOLDER, SESSION, `usage="${usage}"`)} * ${UNKNOWN[usage]}`,
  );
  const reportedZero = `${select(info, HOLDER, SESSION, 'usage="reported"')} * 0`;
  return `min by (${labels}) (${firstOf(...codes, reportedZero)} and ${inLatestScrape(info, HOLDER, SESSION)})`;
}

export interface UsageQueries {
  tokens: string;
  cost: string;
  unpriced: string;
}

/** Sums one level's gauges by `labels`. Where there are no tokens, `otherwise` answers. */
export function usageOf(
  level: "session" | "turn" | "subagent",
  labels: string,
  matchers: string[],
  ...otherwise: string[]
): UsageQueries {
  const sum = (gauge: string, ...more: string[]): string =>
    sumBy(labels, ofSession(`agent_${level}_${gauge}`, ...matchers, ...more));
  return {
    tokens: firstOf(sum("tokens"), ...otherwise),
    cost: firstOf(sum("cost"), constant(UNKNOWN.unpriced, sum("tokens")), ...otherwise),
    unpriced: sum("tokens", UNPRICED),
  };
}
