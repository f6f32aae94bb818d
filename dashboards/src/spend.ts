import type { Dashboard } from "@grafana/grafana-foundation-sdk/dashboard";
import { collectorHealth } from "./collector-health.ts";
import { buildDashboard, footer, SPEND_UID, SUBAGENT_USAGE_UID } from "./panels.ts";
import {
  byWorkspace,
  cacheHitShare,
  dearestSessions,
  dearestSubagents,
  unpricedTokens,
} from "./spend-breakdowns.ts";
import { againstBudget, byRole, dailyByModel } from "./spend-totals.ts";
import { currency, datasource, machine, month, offline, timezone, today } from "./variables.ts";

export function spend(): Dashboard {
  return buildDashboard({
    uid: SPEND_UID,
    title: "Spend",
    description: "What agents cost today, this month and day by day, and where it went.",
    other: { title: "Subagent usage", uid: SUBAGENT_USAGE_UID },
    variables: [datasource, machine, offline, currency, timezone, month, today],
    panels: [
      againstBudget("Today ($timezone)", "today").span(9).height(4),
      againstBudget("This month", "month").span(9).height(4),
      cacheHitShare().span(6).height(4),
      dailyByModel().span(24).height(10),
      byWorkspace().span(8).height(7),
      byRole().span(8).height(7),
      unpricedTokens().span(8).height(7),
      dearestSessions().span(24).height(12),
      dearestSubagents().span(24).height(12),
      collectorHealth().span(24).height(6),
      footer(),
    ],
  });
}
