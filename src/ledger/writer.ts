import type { Batch, CallFact, InstallFact, SessionFact, SnapshotFact, TurnFact } from "../facts/facts.ts";
import { inTransaction, parsed, type Connection, type Statement } from "./database.ts";
import { isCutTooEarly, mergeInstall, mergeSession, raiseSnapshot, replacesUntil } from "./merge.ts";
import {
  asJson,
  CALL_FIELDS,
  columns,
  makeStorable,
  placeholders,
  SESSION_FIELDS,
  SNAPSHOT_FIELDS,
  TURN_FIELDS,
  valuesOf,
  type StoredSession,
} from "./tables.ts";

/** What a commit added to the ledger, as it now stands there. */
export interface Changes {
  source: string;
  sessions: SessionFact[];
  turns: TurnFact[];
  /** Only calls that the ledger did not have before. */
  calls: CallFact[];
  snapshots: SnapshotFact[];
  installs: InstallFact[];
  /** Sessions whose earlier turns and calls were replaced, and so must be read again. */
  replaced: string[];
}

/** The `ref` of a session that has no row yet. */
const UNSAVED = 0;

interface Entry {
  ref: number;
  session: StoredSession;
  /** The batch's account of this session is not to be believed. */
  ignored?: boolean;
  /** The keys of the calls that a replacement removed. */
  removed?: Set<string>;
  /** The latest value of each figure, for the turns that the batch has snapshots of. */
  figures?: Map<string, Map<string, SnapshotFact>>;
}

const SQL = {
  sessions: `SELECT json_group_array(json_object('ref', s.ref, 'session', ${asJson("s", SESSION_FIELDS)}))
    FROM json_each(?2) ids CROSS JOIN sessions s ON s.source = ?1 AND s.id = ids.value`,
  addSession: `INSERT INTO sessions (source, ${columns(SESSION_FIELDS)})
    VALUES (?, ${placeholders(SESSION_FIELDS)})`,
  setSession: `UPDATE sessions SET (${columns(SESSION_FIELDS)}) = (${placeholders(SESSION_FIELDS)})
    WHERE ref = ?`,
  callKeys: "SELECT json_group_array(key) FROM calls WHERE session = ?",
  removeCalls: "DELETE FROM calls WHERE session = ? AND time <= ?",
  removeTurns: "DELETE FROM turns WHERE session = ?",
  putTurn: `INSERT INTO turns (session, ${columns(TURN_FIELDS)}) VALUES (?, ${placeholders(TURN_FIELDS)})
    ON CONFLICT DO UPDATE SET
      last_activity_at = max(last_activity_at, excluded.last_activity_at), status = excluded.status
    WHERE excluded.status <> 'running' OR status = 'running'`,
  turn: `SELECT ${asJson("turns", TURN_FIELDS, "'session', ?3")} FROM turns WHERE session = ?1 AND key = ?2`,
  addCall: `INSERT INTO calls (session, ${columns(CALL_FIELDS)}) VALUES (?, ${placeholders(CALL_FIELDS)})
    ON CONFLICT DO NOTHING`,
  figures: `SELECT json_group_array(${asJson("snapshots", SNAPSHOT_FIELDS)}) FROM
    (SELECT * FROM snapshots WHERE session = ? AND turn = ? ORDER BY ordinal) snapshots`,
  addSnapshot: `INSERT INTO snapshots (session, ${columns(SNAPSHOT_FIELDS)})
    VALUES (?, ${placeholders(SNAPSHOT_FIELDS)})`,
  install: "SELECT config FROM installs WHERE source = ? AND id = ?",
  putInstall: "INSERT OR REPLACE INTO installs VALUES (?, ?, ?)",
  putCursor: `INSERT INTO cursors VALUES (?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET mark = excluded.mark, state = excluded.state`,
};

function figureKey({ scope, subject }: SnapshotFact): string {
  return `${scope} ${subject}`;
}

/** Merges batches into the ledger, one transaction each. */
export class Writer {
  readonly #db: Connection;
  readonly #sql: Record<keyof typeof SQL, Statement>;

  constructor(db: Connection) {
    this.#db = db;
    const prepared = Object.entries(SQL).map(([name, sql]) => [name, db.prepare(sql)]);
    this.#sql = Object.fromEntries(prepared) as Record<keyof typeof SQL, Statement>;
  }

  commit(source: string, batch: Batch): Changes {
    for (const facts of [batch.sessions, batch.turns, batch.calls, batch.snapshots])
      facts.forEach(makeStorable);
    return inTransaction(this.#db, () => {
      const entries = this.#entries(source, batch);
      const merged = new Set(batch.sessions.flatMap((fact) => this.#merge(fact, entries) ?? []));
      const sessions = Array.from(merged, (entry) => this.#putSession(source, entry));
      const each = <Fact extends { session: string }>(
        facts: Fact[],
        put: (entry: Entry, fact: Fact) => Fact | undefined,
      ): Fact[] =>
        facts.flatMap((fact) => {
          const entry = entries.get(fact.session);
          if (!entry) throw new Error(`a ${source} fact names the unknown session ${fact.session}`);
          return (entry.ignored ? undefined : put(entry, fact)) ?? [];
        });
      for (const { key, mark, state } of batch.cursors) this.#sql.putCursor.run([source, key, mark, state]);
      return {
        source,
        sessions,
        turns: each(batch.turns, (entry, fact) => this.#putTurn(entry, fact)),
        calls: each(batch.calls, (entry, fact) => this.#addCall(entry, fact)),
        snapshots: each(batch.snapshots, (entry, fact) => this.#addSnapshot(entry, fact)),
        installs: batch.installs.flatMap((fact) => this.#putInstall(source, fact)),
        replaced: [...entries.values()].filter((entry) => entry.removed).map((entry) => entry.session.id),
      };
    });
  }

  #entries(source: string, batch: Batch): Map<string, Entry> {
    const ids = new Set(batch.sessions.map((session) => session.id));
    for (const facts of [batch.turns, batch.calls, batch.snapshots]) {
      for (const fact of facts) ids.add(fact.session);
    }
    const entries = parsed<Entry[]>(this.#sql.sessions, source, JSON.stringify([...ids])) ?? [];
    return new Map(entries.map((entry) => [entry.session.id, entry]));
  }

  #merge(fact: SessionFact, entries: Map<string, Entry>): Entry | undefined {
    const entry = entries.get(fact.id);
    if (!entry)
      return entries.set(fact.id, { ref: UNSAVED, session: mergeSession(undefined, fact) }).get(fact.id);
    if (isCutTooEarly(entry.session, fact)) {
      entry.ignored = true;
      return undefined;
    }
    const until = replacesUntil(entry.session, fact);
    if (until !== undefined) {
      entry.removed ??= new Set(parsed<string[]>(this.#sql.callKeys, entry.ref));
      this.#sql.removeCalls.run([entry.ref, Math.min(until, Number.MAX_SAFE_INTEGER)]);
      if (until === Infinity) this.#sql.removeTurns.run([entry.ref]);
    }
    entry.session = mergeSession(entry.session, fact);
    return entry;
  }

  #putSession(source: string, entry: Entry): SessionFact {
    const values = valuesOf(entry.session, SESSION_FIELDS);
    if (entry.ref !== UNSAVED) this.#sql.setSession.run([...values, entry.ref]);
    else entry.ref = Number(this.#sql.addSession.run([source, ...values]).lastInsertRowid);
    return entry.session;
  }

  #putTurn({ ref }: Entry, fact: TurnFact): TurnFact | undefined {
    if (this.#sql.putTurn.run([ref, ...valuesOf(fact, TURN_FIELDS)]).changes === 0) return undefined;
    return parsed<TurnFact>(this.#sql.turn, ref, fact.key, fact.session);
  }

  #addCall({ ref, removed }: Entry, fact: CallFact): CallFact | undefined {
    const added = this.#sql.addCall.run([ref, ...valuesOf(fact, CALL_FIELDS)]).changes > 0;
    return added && !removed?.has(fact.key) ? fact : undefined;
  }

  #addSnapshot(entry: Entry, fact: SnapshotFact): SnapshotFact | undefined {
    const { ref } = entry;
    entry.figures ??= new Map();
    let figures = entry.figures.get(fact.turn);
    if (!figures) {
      const stored = parsed<SnapshotFact[]>(this.#sql.figures, ref, fact.turn) ?? [];
      entry.figures.set(fact.turn, (figures = new Map(stored.map((each) => [figureKey(each), each]))));
    }
    const raised = raiseSnapshot(figures.get(figureKey(fact)), fact);
    if (!raised) return undefined;
    this.#sql.addSnapshot.run([ref, ...valuesOf(raised, SNAPSHOT_FIELDS)]);
    figures.set(figureKey(fact), raised);
    return raised;
  }

  #putInstall(source: string, fact: InstallFact): InstallFact[] {
    const stored = parsed<InstallFact>(this.#sql.install, source, fact.id);
    const install = mergeInstall(stored, fact);
    const config = JSON.stringify(install);
    if (config === JSON.stringify(stored)) return [];
    this.#sql.putInstall.run([source, fact.id, config]);
    return [install];
  }
}
