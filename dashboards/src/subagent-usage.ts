import type { Dashboard } from "@grafana/grafana-foundation-sdk/dashboard";
import { buildDashboard, footer, SPEND_UID, SUBAGENT_USAGE_UID } from "./panels.ts";
import { leadSummary, notice, pill, subagentSummary } from "./session-summary.ts";
import { turnTable } from "./turn-table.ts";
import { datasource, holder, holderCurrency, holderTimezone, machine, session } from "./variables.ts";

export function subagentUsage(): Dashboard {
  return buildDashboard({
    uid: SUBAGENT_USAGE_UID,
    title: "Subagent usage",
    description: "What one session's subagents used and cost, turn by turn.",
    other: { title: "Spend", uid: SPEND_UID },
    variables: [datasource, machine, session, holder, holderCurrency, holderTimezone],
    panels: [
      notice().span(24).height(2),
      pill().span(8).height(4),
      subagentSummary().span(10).height(4),
      leadSummary().span(6).height(4),
      turnTable().span(24).height(18),
      footer(),
    ],
  });
}
