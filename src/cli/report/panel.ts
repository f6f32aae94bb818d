// A session's pill and panel, as lines for the terminal.
import { styleText } from "node:util";
import * as display from "../../usage/display.ts";
import type {
  PillState,
  SessionView,
  SubagentView,
  TurnView,
  Usage,
  UsageReader,
} from "../../usage/views.ts";
import { columns, fit, GAP, spread, widest } from "../columns.ts";
import { localTime } from "../dates.ts";
import { printable } from "../terminal.ts";

const DOT_COLOURS = { running: "blue", done: "green", none: "gray", error: "red" } as const;
/** A pipe has no colours, and not everyone can tell them apart. */
export const STATE_WORDS: Record<PillState, string> = {
  running: "running",
  done: "done",
  none: "",
  error: "unreadable",
};

const MODEL_WIDTH = 28;
const MIN_LABEL_WIDTH = 20;
const MAX_LABEL_WIDTH = 60;
const MAX_INDENT = 5;

export function pill(session: SessionView, currency: string): string {
  return `${styleText(DOT_COLOURS[session.state], "●")} ${display.pillText(session, currency)}`;
}

/** The cells left for a column of users' text, when the other columns are `rest`. */
export function roomBeside(rest: readonly string[]): number {
  const room = (process.stdout.columns || Infinity) - widest(rest) - GAP.length;
  return Math.min(MAX_LABEL_WIDTH, Math.max(MIN_LABEL_WIDTH, room));
}

/** `+` hangs past the digits, so that costs stay aligned. */
export function costCell(usage: Usage | null, currency: string): string {
  return usage ? display.costText(usage, currency).replace(/[^+]$/, "$& ") : "";
}

function subagentRow(subagent: SubagentView, currency: string): string[] {
  const { usage, depth, models } = subagent;
  const indent = GAP.repeat(Math.min(Math.max(depth, 1), MAX_INDENT));
  const others = new Set(models.map(({ model }) => model)).size - 1;
  return [
    indent + (subagent.label?.trim() || display.shortId(subagent.id)),
    fit(subagent.modelName ?? "", MODEL_WIDTH) + (others > 0 ? ` +${others}` : ""),
    display.statusText(subagent.status),
    usage ? display.tokenCount(usage.total) : subagent.usageState,
    costCell(usage, currency),
  ];
}

function turnRows({ subagents, unlisted }: TurnView, currency: string): string[][] {
  const rows = subagents.map((subagent) => subagentRow(subagent, currency));
  if (!unlisted) return rows;
  return [
    ...rows,
    [GAP + display.UNLISTED_LABEL, "", "", display.tokenCount(unlisted.total), costCell(unlisted, currency)],
  ];
}

/** Newest first, with the unattributed group last. Turns that delegated nothing are left out. */
function turnLines(session: SessionView, { currency, timezone }: UsageReader): string[] {
  const day = (time: number): string => localTime(time, timezone, "yyyy-MM-dd");
  const lastDay = day(session.lastActivityAt);
  const turns = session.turns
    .toSorted((a, b) => (b.turn ?? -1) - (a.turn ?? -1))
    .map((turn) => {
      const clock = localTime(
        turn.startedAt,
        timezone,
        day(turn.startedAt) === lastDay ? "HH:mm" : "MMM d HH:mm",
      );
      return {
        heading: display.turnHeading(turn, clock),
        total: display.turnTotal({ ...turn, hidden: session.hidden }, currency),
        rows: turnRows(turn, currency),
      };
    })
    .filter(({ rows }) => rows.length > 0);

  const rows = turns.flatMap((turn) => turn.rows);
  const room = roomBeside(
    columns(
      rows.map((row) => row.slice(1)),
      "llrr",
    ),
  );
  const lines = columns(
    rows.map(([label = "", ...rest]) => [fit(label, room), ...rest]),
    "lllrr",
  );
  const width = Math.max(widest(lines), widest(turns.map(({ heading, total }) => heading + GAP + total)));
  return turns.flatMap(({ heading, total, rows }) => [
    styleText("bold", spread(heading, total, width)),
    ...lines.splice(0, rows.length),
  ]);
}

export function panel(session: SessionView, usage: UsageReader): string[] {
  const { currency, timezone } = usage;
  const { title, workspace, source, id, lead, state } = session;
  const leadRuns = session.turns.some((turn) => turn.status === "running");
  const turns = turnLines(session, usage);
  const about = [workspace, source, id, localTime(session.lastActivityAt, timezone, "yyyy-MM-dd HH:mm")];
  return [
    ...(title ? [styleText("bold", fit(title, 100))] : []),
    styleText("dim", printable(about.filter(Boolean).join(" · "))),
    "",
    pill(session, currency) + (state === "error" ? " · a log is unreadable, so usage may be missing" : ""),
    display.summaryLine(session, currency),
    `Lead usage ${lead ? display.usageText(lead, currency) : display.missingUsage(leadRuns, session.hidden)}`,
    ...(turns.length > 0 ? ["", ...turns] : []),
  ];
}
