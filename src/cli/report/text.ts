import { styleText } from "node:util";
import { plural, shortId, tokenCount, unpricedText, usageText } from "../../usage/display.ts";
import type { SessionView, Usage, UsageReader } from "../../usage/views.ts";
import { columns, fit, wrapped } from "../columns.ts";
import { localTime } from "../dates.ts";
import { spanText } from "../span.ts";
import { printable } from "../terminal.ts";
import { sessionsOf, type Report } from "./contents.ts";
import type { Grouping, SpendGroup } from "./groups.ts";
import { costCell, panel, pill, STATE_WORDS, table } from "./panel.ts";

const RECENT_SESSIONS = 10;

function pillLines(sessions: readonly SessionView[], { currency, timezone }: UsageReader): string[] {
  const rows = sessions.map((session) => [
    pill(session, currency),
    STATE_WORDS[session.state],
    printable(shortId(session.id)),
    localTime(session.lastActivityAt, timezone, "MMM dd HH:mm"),
    [session.workspace, session.title].filter(Boolean).join(": "),
  ]);
  return table(rows, "lllll", 4, 3);
}

function groupLines(by: Grouping, groups: readonly Omit<SpendGroup, "lead">[], currency: string): string[] {
  const cells = (usage: Usage): string[] => [
    ...[usage.input, usage.cacheRead, usage.cacheWrite, usage.output, usage.total].map(tokenCount),
    costCell(usage, currency),
  ];
  const [heading = "", ...lines] = columns(
    [
      [
        by.replace(/^./, (first) => first.toUpperCase()),
        "Input",
        "Cache read",
        "Cache write",
        "Output",
        "Tokens",
        "Cost ",
        "Subagents ",
      ],
      ...groups.map(({ key, usage, subagentTotal }) => [
        fit(key ?? "(none)", 40),
        ...cells(usage),
        costCell(subagentTotal, currency),
      ]),
    ],
    "lrrrrrrr",
  );
  return [styleText("bold", heading), ...lines];
}

function emptyLines({ span, usage, locations, oneSession }: Report): string[] {
  const narrowed = spanText(span, usage.timezone);
  if (narrowed || oneSession || usage.heads().length > 0) return [`No usage${narrowed}.`];
  return [
    "No sessions yet. Looked in:",
    ...locations.map((location) => `  ${printable(location)}`),
    "Name another folder with --dsh-home or --deerflow, or try `agent-cost-exporter demo`.",
  ];
}

function hidesUsage(usage: UsageReader): boolean {
  return usage.heads().some((head) => usage.session(head)?.hidden);
}

function totalLine({ usage, totals, span }: Report): string {
  const absence = (): string => (hidesUsage(usage) ? "usage hidden" : "no usage reported");
  const sum = [totals ? usageText(totals, usage.currency) : absence(), unpricedText(totals)];
  const sessions = plural(usage.heads().length, "session");
  return `Lead and subagents of ${sessions}${spanText(span, usage.timezone)}: ${sum.filter(Boolean).join(" · ")}`;
}

function lines(report: Report): string[] {
  const { usage, grouped, totals, oneSession } = report;
  const footer = [...wrapped(totalLine(report)), styleText("dim", usage.estimateNote())];
  if (grouped) {
    if (!totals) return hidesUsage(usage) ? [totalLine(report)] : emptyLines(report);
    const total = { key: "Total", usage: totals, subagentTotal: report.subagentTotal };
    return [...groupLines(grouped.by, [...grouped.groups, total], usage.currency), "", ...footer];
  }
  const recent = [...sessionsOf(usage, RECENT_SESSIONS)];
  if (!recent[0]) return emptyLines(report);
  const older = usage.heads().length - recent.length;
  const more =
    older > 0 ? [styleText("dim", `… and ${plural(older, "older session")}; --json and --csv list all`)] : [];
  return [
    ...(oneSession ? [] : [...pillLines(recent, usage), ...more, ""]),
    ...panel(recent[0], usage),
    "",
    ...footer,
  ];
}

export function* render(report: Report): Generator<string> {
  yield `${lines(report).join("\n")}\n`;
}
