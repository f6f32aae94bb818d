import { statSync } from "node:fs";
import { messageOf } from "../facts/errors.ts";
import type { Batch, InstallFact } from "../facts/facts.ts";
import type { Health } from "../facts/health.ts";
import {
  damagedLedger,
  isDamage,
  openDatabase,
  parsed,
  scalar,
  type Connection,
  type OpenDatabase,
  type Statement,
} from "./database.ts";
import { RecordReader, type Scope, type SessionName, type SessionRecord } from "./records.ts";
import { Writer, type Changes } from "./writer.ts";

/** The durable record of facts and cursors. It keeps tokens, never costs or message text. */
export class Ledger {
  /** Null in memory. */
  readonly path: string | null;
  /** False while another process is the writer. */
  readonly writable: boolean;
  readonly #db: Connection;
  readonly #lock: Connection | null;
  readonly #records: RecordReader;
  readonly #state: Statement;
  readonly #file: number | undefined;
  #writer: Writer | undefined;

  static async open(stateDir: string | null, lockWaitMs = 0): Promise<Ledger> {
    const opened = await openDatabase(stateDir, lockWaitMs);
    try {
      return new Ledger(opened);
    } catch (error) {
      throw damagedLedger(opened.path, messageOf(error));
    }
  }

  private constructor({ db, path, lock, writable }: OpenDatabase) {
    this.path = path;
    this.writable = writable;
    this.#db = db;
    this.#lock = lock;
    this.#file = this.#fileAtPath();
    this.#records = new RecordReader(db);
    this.#state = db.prepare("SELECT state FROM cursors WHERE source = ? AND key = ?");
  }

  /** Reads every page now, so that damage stops a start and not some later scan. */
  checked(): this {
    const verdict = this.query<string>("SELECT json_quote(quick_check) FROM pragma_quick_check(1)");
    if (verdict !== "ok") throw damagedLedger(this.path, String(verdict).replace(/^\*.*\n/, ""));
    return this;
  }

  commit(source: string, batch: Batch): Changes {
    if (this.#file !== this.#fileAtPath())
      throw new Error("it was removed or replaced, so restart the collector");
    try {
      this.#writer ??= new Writer(this.#db);
      return this.#writer.commit(source, batch);
    } catch (error) {
      // A statement that failed may stay unusable, so the next commit prepares its own.
      this.#writer = undefined;
      throw this.#explain(error);
    }
  }

  marks(source: string, prefix: string): Map<string, string> {
    const sql = `SELECT json_group_array(json_array(key, mark)) FROM cursors
      WHERE source = ?1 AND key >= ?2 AND key < ?2 || char(0x10ffff)`;
    return new Map(this.query<[string, string][]>(sql, source, prefix));
  }

  state(source: string, key: string): string | undefined {
    return this.#explaining(() => scalar(this.#state, source, key) as string | undefined);
  }

  installs(): { source: string; install: InstallFact }[] {
    const sql =
      "SELECT json_group_array(json_object('source', source, 'install', json(config))) FROM installs";
    return this.query(sql) ?? [];
  }

  /** Pages of records from one state of the ledger, whatever another process commits meanwhile. */
  *records(scope: Scope = {}): Generator<SessionRecord[]> {
    this.#db.exec("BEGIN");
    try {
      yield* this.#records.pages(scope);
    } catch (error) {
      throw this.#explain(error);
    } finally {
      if (this.#db.inTransaction) this.#db.exec("ROLLBACK");
    }
  }

  recordsOf(source: string, ids: readonly string[]): SessionRecord[] {
    return this.#explaining(() => this.#records.named(source, ids));
  }

  /** Root sessions whose id starts with `prefix`, and parents known only through their subagents. */
  findRoots(prefix: string): SessionName[] {
    const sql = `SELECT json_group_array(json_object('source', source, 'id', id)) FROM (
      SELECT source, coalesce(parent, id) AS id FROM sessions EXCEPT
      SELECT source, id FROM sessions WHERE parent IS NOT NULL
    ) WHERE substr(id, 1, length(?1)) = ?1`;
    return this.query(sql, prefix) ?? [];
  }

  /** Lets a process that cannot scan say how fresh and how complete the ledger is. */
  saveHealth(health: Health): void {
    this.#db.prepare("INSERT OR REPLACE INTO meta VALUES ('health', ?)").run([JSON.stringify(health)]);
  }

  savedHealth(): Health | undefined {
    return this.query("SELECT value FROM meta WHERE key = 'health'");
  }

  /** Runs SQL whose answer is one JSON value. For use within `src/ledger`. */
  query<Value>(sql: string, ...parameters: unknown[]): Value | undefined {
    return this.#explaining(() => parsed<Value>(this.#db.prepare(sql), ...parameters));
  }

  close(): void {
    try {
      // libsql closes the file only at garbage collection. This leaves all of history in the one file.
      if (this.writable) this.#db.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // On a full disk the commits stay in the write-ahead log, where the next start finds them.
    }
    this.#db.close();
    this.#lock?.exec("ROLLBACK");
    this.#lock?.close();
  }

  /** SQLite would go on writing to a file that was deleted, and all of that would be lost. */
  #fileAtPath(): number | undefined {
    return this.path === null ? undefined : statSync(this.path, { throwIfNoEntry: false })?.ino;
  }

  #explaining<Result>(read: () => Result): Result {
    try {
      return read();
    } catch (error) {
      throw this.#explain(error);
    }
  }

  #explain(error: unknown): unknown {
    return isDamage(error) ? damagedLedger(this.path, messageOf(error)) : error;
  }
}
