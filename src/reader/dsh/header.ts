import { win32 } from "node:path";
import { Unreadable } from "./unreadable.ts";
import { countOf, textOf, timeOf, type Fields } from "./values.ts";

export const NEWEST_FORMAT = 4;

export interface Header {
  id: string;
  createdAt: number;
  workspace: string | null;
  /** Null for a root, even one that the user forked from another. */
  parent: string | null;
  depth: number;
  preset: string | null;
  /** v0 and v1: events before this `seq` are inherited. */
  seedLength: number;
  /** v2 on: events before the last marker are inherited. */
  seeded: boolean;
}

export function checkFormat(version: number): void {
  if (version <= NEWEST_FORMAT) return;
  const message = `log format v${version} is newer than v${NEWEST_FORMAT}: upgrade agent-cost-exporter`;
  throw new Unreadable("newer_format", message);
}

export function headerOf(row: Fields): Header {
  const [version, id, createdAt] = [countOf(row.version), textOf(row.id), timeOf(row.createdAt)];
  checkFormat(version ?? 0);
  if (row.type !== "session" || version === null || id === null || createdAt === null) {
    throw new Unreadable("corrupt", "the first line is not a session header");
  }
  const cwd = textOf(row.cwd);
  return {
    id,
    createdAt,
    // The Windows rules take both kinds of slash, and the log may come from either system.
    workspace: cwd && (win32.basename(cwd) || cwd),
    parent: row.origin === "subagent" ? textOf(row.parentSession) : null,
    depth: countOf(row.delegationDepth) ?? 0,
    preset: textOf(row.agentPreset),
    seedLength: countOf(row.seedLength) ?? 0,
    seeded: row.isSeeded === true,
  };
}
