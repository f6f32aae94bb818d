// Reads values out of rows, which may hold anything.
import type { Ending } from "../../facts/facts.ts";
import { isTokenCount, type Tokens } from "../../facts/tokens.ts";

export type Fields = Readonly<Record<string, unknown>>;

const NO_FIELDS: Fields = {};

/** The end of the year 9999. */
const LATEST_TIME = 253_402_300_799_999;

export function fieldsOf(value: unknown): Fields {
  return typeof value === "object" && value !== null ? (value as Fields) : NO_FIELDS;
}

export function textOf(value: unknown): string | null {
  return typeof value === "string" && value !== "" ? value : null;
}

export function countOf(value: unknown): number | null {
  return typeof value === "number" && Number.isInteger(value) && value >= 0 && value < 2 ** 31 ? value : null;
}

export function timeOf(value: unknown): number | null {
  return typeof value === "number" && value >= 0 && value <= LATEST_TIME ? Math.floor(value) : null;
}

/** Null if any count is impossible. Reasoning and total counts repeat what these hold, and are left out. */
export function tokensOf(usage: unknown): Tokens | null {
  const { inputTokens: input, outputTokens: output, cacheReadTokens, cacheWriteTokens } = fieldsOf(usage);
  const [cacheRead, cacheWrite] = [cacheReadTokens ?? 0, cacheWriteTokens ?? 0];
  return isTokenCount(input) && isTokenCount(output) && isTokenCount(cacheRead) && isTokenCount(cacheWrite)
    ? { input, output, cacheRead, cacheWrite }
    : null;
}

/** The usage that a v2+ request reported last in its stream, if any. */
export function streamUsage(stream: unknown): unknown {
  if (!Array.isArray(stream)) return undefined;
  const chunks = stream.map((entry) => fieldsOf(fieldsOf(entry).chunk));
  return chunks.findLast((chunk) => chunk.type === "usage")?.usage;
}

export function endingOf(value: unknown): Ending {
  const reason = fieldsOf(value);
  switch (reason.kind) {
    case "completed":
    case "interrupted":
      return reason.kind;
    case "aborted":
    case "disposed":
      return "cancelled";
    case "max-tokens":
      return "capped";
    case "blocked":
      return "failed";
    case "error":
      return fieldsOf(reason.error ?? reason.failure ?? reason).code === "TIMEOUT" ? "timed_out" : "failed";
    default:
      return "unknown";
  }
}
