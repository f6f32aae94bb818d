import type { SessionFact } from "../facts/facts.ts";

/** `labelProgress` is the `progress` of the account that gave the label. */
export interface StoredSession extends SessionFact {
  labelProgress: number;
}

export const SESSION_FIELDS = [
  "id",
  "parent",
  "depth",
  "turn",
  "install",
  "createdAt",
  "lastActivityAt",
  "endedAt",
  "label",
  "workspace",
  "kind",
  "mode",
  "model",
  "status",
  "progress",
  "fold",
  "cut",
  "labelProgress",
] as const;
export const TURN_FIELDS = ["key", "number", "startedAt", "lastActivityAt", "status"] as const;
export const CALL_FIELDS = [
  "key",
  "turn",
  "time",
  "provider",
  "model",
  "purpose",
  "input",
  "output",
  "cacheRead",
  "cacheWrite",
] as const;
export const SNAPSHOT_FIELDS = [
  "turn",
  "scope",
  "subject",
  "time",
  "prompt",
  "cacheRead",
  "output",
  "total",
] as const;

function columnOf(field: string): string {
  return field.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}

export function columns(fields: readonly string[]): string {
  return fields.map(columnOf).join(", ");
}

export function placeholders(fields: readonly string[]): string {
  return fields.map(() => "?").join(", ");
}

/** SQL for a row of `table` as a JSON object with these fields, after any `extra` pairs. */
export function asJson(table: string, fields: readonly string[], ...extra: string[]): string {
  const pairs = fields.map((field) => `'${field}', ${table}.${columnOf(field)}`);
  return `json_object(${[...extra, ...pairs].join(", ")})`;
}

export function valuesOf<Row, Field extends keyof Row>(row: Row, fields: readonly Field[]): Row[Field][] {
  return fields.map((field) => row[field]);
}

const MAX_TEXT_LENGTH = 4096;
const SUSPECT = /[\0\uD800-\uDFFF]/;
const UNSTORABLE = /[\0\p{Surrogate}]/gu;

/** libsql cuts text at NUL and cannot hold half a surrogate pair, so memory and disk would disagree. */
export function makeStorable(fact: object): void {
  const fields = fact as Record<string, unknown>;
  for (const name in fields) {
    const value = fields[name];
    if (typeof value !== "string" || (value.length <= MAX_TEXT_LENGTH && !SUSPECT.test(value))) continue;
    fields[name] = value.slice(0, MAX_TEXT_LENGTH).replace(UNSTORABLE, "\uFFFD");
  }
}
