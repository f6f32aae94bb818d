import type { CallFact, SessionFact, SnapshotFact, TurnFact } from "../facts/facts.ts";
import { parsed, type Connection, type Statement } from "./database.ts";
import { asJson, CALL_FIELDS, columns, SESSION_FIELDS, SNAPSHOT_FIELDS, TURN_FIELDS } from "./tables.ts";

/** All that the ledger has on one session. */
export interface SessionRecord {
  source: string;
  session: SessionFact;
  turns: TurnFact[];
  calls: CallFact[];
  snapshots: SnapshotFact[];
}

export interface SessionName {
  source: string;
  id: string;
}

/** Narrows a read to whole families (a root and all under it). With neither field it reads everything. */
export interface Scope {
  /** Families with any activity from this time on. */
  since?: number | undefined;
  /** The family of this session. */
  session?: SessionName | undefined;
}

const SESSIONS_PER_PAGE = 50;

function familiesOf(members: string): string {
  return `WITH RECURSIVE
    ancestors(source, id) AS (${members} UNION
      SELECT s.source, s.parent FROM ancestors a JOIN sessions s ON s.source = a.source AND s.id = a.id
      WHERE s.parent IS NOT NULL),
    family(source, id) AS (SELECT * FROM ancestors UNION
      SELECT s.source, s.id FROM family f JOIN sessions s ON s.source = f.source AND s.parent = f.id)
    SELECT json_group_array(ref) FROM family JOIN sessions USING (source, id)`;
}

function rowsOf(table: string, fields: readonly string[], order: string): string {
  return `(SELECT json_group_array(${asJson("r", fields, "'session', s.id")})
    FROM (SELECT * FROM ${table} WHERE session = s.ref ORDER BY ${order}) r)`;
}

const RECORDS = `SELECT json_group_array(json_object(
    'source', s.source,
    'session', ${asJson("s", SESSION_FIELDS)},
    'turns', ${rowsOf("turns", TURN_FIELDS, "key")},
    'calls', (SELECT json_group_array(json_array(${columns(CALL_FIELDS)})) FROM calls WHERE session = s.ref),
    'snapshots', ${rowsOf("snapshots", SNAPSHOT_FIELDS, "ordinal")}))
  FROM json_each(?) refs CROSS JOIN sessions s ON s.ref = refs.value`;

type ValuesOf<Fields extends readonly (keyof CallFact)[]> = {
  [Index in keyof Fields]: CallFact[Fields[Index]];
};

/** Calls are nearly all of a ledger, so they travel without their field names. */
type PackedCall = ValuesOf<typeof CALL_FIELDS>;
type PackedRecord = Omit<SessionRecord, "calls"> & { calls: PackedCall[] };

function unpack(session: string, call: PackedCall): CallFact {
  const [key, turn, time, provider, model, purpose, input, output, cacheRead, cacheWrite] = call;
  return { session, key, turn, time, provider, model, purpose, input, output, cacheRead, cacheWrite };
}

/** Reads records as JSON: one call into libsql costs more than many rows do. */
export class RecordReader {
  readonly #db: Connection;
  readonly #records: Statement;

  constructor(db: Connection) {
    this.#db = db;
    this.#records = db.prepare(RECORDS);
  }

  *pages(scope: Scope): Generator<SessionRecord[]> {
    const refs = this.#refsIn(scope);
    for (let start = 0; start < refs.length; start += SESSIONS_PER_PAGE) {
      yield this.#read(refs.slice(start, start + SESSIONS_PER_PAGE));
    }
  }

  named(source: string, ids: readonly string[]): SessionRecord[] {
    const sql = `SELECT json_group_array(ref) FROM sessions
      WHERE source = ? AND id IN (SELECT value FROM json_each(?))`;
    return this.#read(this.#refs(sql, source, JSON.stringify(ids)));
  }

  #refsIn({ session, since }: Scope): number[] {
    if (session) return this.#refs(familiesOf("SELECT ?, ?"), session.source, session.id);
    if (since === undefined) return this.#refs("SELECT json_group_array(ref) FROM sessions");
    return this.#refs(familiesOf("SELECT source, id FROM sessions WHERE last_activity_at >= ?"), since);
  }

  #refs(sql: string, ...parameters: unknown[]): number[] {
    return parsed<number[]>(this.#db.prepare(sql), ...parameters) ?? [];
  }

  #read(refs: number[]): SessionRecord[] {
    const records = parsed<PackedRecord[]>(this.#records, JSON.stringify(refs)) ?? [];
    return records.map((record) => ({
      ...record,
      calls: record.calls.map((call) => unpack(record.session.id, call)),
    }));
  }
}
