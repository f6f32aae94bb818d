// The top of "Subagent usage": what is shown, the pill and the summary line.
import {
  BigValueColorMode,
  BigValueTextMode,
  VizTextDisplayOptionsBuilder,
} from "@grafana/grafana-foundation-sdk/common";
import type { PanelBuilder } from "@grafana/grafana-foundation-sdk/stat";
import { costFields, costName, COUNT, field, fieldsMatching, GREY, UNKNOWN, valueMap } from "./fields.ts";
import { figures } from "./panels.ts";
import { constant, firstOf, MACHINES, maxBy, relabel, select, withLabel } from "./promql.ts";
import { LEAD, ofSession, SUBAGENTS, usageOf, whyUnknown } from "./session-usage.ts";

const REPORT = "Run: agent-cost-exporter report --session $session";

const state = `max(${ofSession("agent_session_state")})`;

const unreadable = `${state} == 3`;

function subagentCount(...matchers: string[]): string {
  return firstOf(`sum(${ofSession("agent_session_subagents", ...matchers)})`, constant(0, state));
}

const anySubagent = `${subagentCount()} > 0`;
const whyNoTotal = [whyUnknown(""), constant(UNKNOWN.unavailable, anySubagent)];
const subagents = usageOf("session", "", [SUBAGENTS], ...whyNoTotal);
const lead = usageOf(
  "session",
  "",
  [LEAD],
  `${whyUnknown("")} == ${UNKNOWN.hidden}`,
  constant(UNKNOWN["not reported"], state),
);

/** One line: the session's name, or why its figures are missing or incomplete. */
export function notice(): PanelBuilder {
  const ready = select("agent_exporter_ready", MACHINES);
  const say = (text: string, when: string): string => withLabel(when, "text", text);
  const chosen = withLabel(`max(${ready}) == 1`, "chosen", "$session");
  const listed = firstOf(`count(${ofSession("agent_subagent_info")})`, "vector(0)");
  const leftOut = `count_values("count", ${subagentCount()} - ${listed} > 0)`;
  const names = maxBy("display, workspace", ofSession("agent_session_info"));
  const leastUrgentFirst = [
    say("No collector is reporting. Check that it runs and that Prometheus scrapes it.", "vector(1)"),
    say("The collector is reading the logs for the first time.", `max(${ready})`),
    relabel(chosen, "text", "chosen", {
      "": "No sessions in the detail window. For older ones, run: agent-cost-exporter report",
      ".+": `This session is outside the detail window, or its machine is offline. ${REPORT}`,
    }),
    relabel(`label_join(${names}, "text", " · ", "display", "workspace")`, "text", "text", {
      "(.*) · ": "$1",
    }),
    relabel(leftOut, "text", "count", {
      "(.*)": `The detail limit leaves out $1 of its subagents. ${REPORT}`,
    }),
    say(
      "A log of this session cannot be read, so its figures may be too low. Run: agent-cost-exporter doctor",
      `${state} == 3`,
    ),
  ];
  const mostUrgent = `topk(1, ${firstOf(...leastUrgentFirst.map((line, rank) => constant(rank, line)))})`;
  return figures("", { "{{text}}": mostUrgent })
    .textMode(BigValueTextMode.Name)
    .colorMode(BigValueColorMode.None)
    .text(new VizTextDisplayOptionsBuilder().valueSize(16))
    .transparent(true);
}

const DOTS = valueMap({
  0: { text: "● none", color: GREY },
  1: { text: "● done", color: "green" },
  2: { text: "● running", color: "blue" },
  3: { text: "● unreadable", color: "red" },
});

export function pill(): PanelBuilder {
  const cost = `sum(${ofSession("agent_session_cost", SUBAGENTS)})`;
  const unlistedOnly = constant(-1, `sum(${ofSession("agent_session_tokens", SUBAGENTS)})`);
  return figures("Subagents", {
    State: state,
    Count: firstOf(anySubagent, unlistedOnly, constant(-2, unreadable), subagentCount()),
    [costName("Cost")]: subagents.cost,
    Unpriced: constant(1, `${subagents.unpriced} and ${cost}`),
  })
    .textMode(BigValueTextMode.Value)
    .text(new VizTextDisplayOptionsBuilder().valueSize(18))
    .noValue("No session")
    .overrides([
      field("State", { mappings: [DOTS] }),
      field("Count", {
        unit: "suffix:subagents",
        mappings: [
          valueMap({
            [-2]: { text: "subagents unknown" },
            [-1]: { text: "unlisted subagents" },
            0: { text: "no subagents" },
            1: { text: "1 subagent" },
          }),
        ],
      }),
      field("Unpriced", { mappings: [valueMap({ 1: { text: "+ unpriced", color: "orange" } })] }),
      ...costFields(2),
    ]);
}

function usageFigures(title: string, queries: Record<string, string>): PanelBuilder {
  return figures(title, queries)
    .noValue("No session")
    .overrides([fieldsMatching(/^(Subagents|Tokens|Running|Unpriced tokens)$/, COUNT), ...costFields(4)]);
}

export function subagentSummary(): PanelBuilder {
  const orNone = (query: string): string =>
    firstOf(query, constant(UNKNOWN.unavailable, unreadable), constant(UNKNOWN.none, state));
  return usageFigures("Subagent usage", {
    [costName("Cost")]: orNone(subagents.cost),
    Subagents: subagentCount(),
    Tokens: orNone(subagents.tokens),
    "Unpriced tokens": subagents.unpriced,
    Running: subagentCount('status="running"'),
  });
}

export function leadSummary(): PanelBuilder {
  return usageFigures("Lead usage", {
    [costName("Cost")]: lead.cost,
    Tokens: lead.tokens,
    "Unpriced tokens": lead.unpriced,
  });
}
