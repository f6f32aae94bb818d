// What `doctor` says about the ledger itself.
import { statSync } from "node:fs";
import type { Ledger } from "./ledger.ts";

export interface LedgerSummary {
  /** On disk, with its write-ahead log. */
  bytes: number;
  sessions: number;
  subagents: number;
  calls: number;
  snapshots: number;
  failedAttempts: number;
  failedTokens: number;
}

const SUMMARY = `SELECT json_object(
    'sessions', (SELECT count(*) FROM sessions WHERE parent IS NULL),
    'subagents', (SELECT count(*) FROM sessions WHERE parent IS NOT NULL),
    'calls', (SELECT count(*) FROM calls),
    'snapshots', (SELECT count(*) FROM snapshots),
    'failedAttempts', count(*),
    'failedTokens', coalesce(sum(input + output + cache_read + cache_write), 0))
  FROM calls WHERE purpose = 'failed_attempt'`;

export function summarize(ledger: Ledger): LedgerSummary {
  const files = ledger.path === null ? [] : [ledger.path, `${ledger.path}-wal`];
  const bytes = files.reduce((sum, file) => sum + (statSync(file, { throwIfNoEntry: false })?.size ?? 0), 0);
  return { ...(ledger.query(SUMMARY) as Omit<LedgerSummary, "bytes">), bytes };
}
