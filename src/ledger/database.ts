import { accessSync, constants, existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "libsql";
import { codeOf, messageOf, UserError } from "../facts/errors.ts";
import { APPLICATION_ID, FORMAT_VERSION, MIGRATIONS } from "./schema.ts";

export type Connection = Database.Database;
export type Statement = Database.Statement<unknown[]>;

export interface OpenDatabase {
  db: Connection;
  /** Null in memory. */
  path: string | null;
  /** Held for as long as this process is the writer. A lock that nothing refers to is collected. */
  lock: Connection | null;
  writable: boolean;
}

const BUSY_TIMEOUT_MS = 5000;
const LOCK_RETRY_MS = 100;

/** The first column of the first row. */
export function scalar(statement: Statement, ...parameters: unknown[]): unknown {
  return (statement.raw().get(parameters) as unknown[] | undefined)?.[0];
}

/** The same, where that is JSON. */
export function parsed<Value>(statement: Statement, ...parameters: unknown[]): Value | undefined {
  const json = scalar(statement, ...parameters);
  return typeof json === "string" ? (JSON.parse(json) as Value) : undefined;
}

/** libsql's own wrapper hides the cause when SQLite has already rolled back, as it does on a full disk. */
export function inTransaction<Result>(db: Connection, work: () => Result): Result {
  db.exec("BEGIN IMMEDIATE");
  try {
    const result = work();
    db.exec("COMMIT");
    return result;
  } finally {
    if (db.inTransaction) db.exec("ROLLBACK");
  }
}

export function isDamage(error: unknown): boolean {
  return /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error) ?? "");
}

export function damagedLedger(path: string | null, cause: string): UserError {
  return new UserError(
    `The ledger ${path} is damaged (${cause}). It may be the only copy of history, so it was left as it is. ` +
      "Restore a backup, or move it away to start again from the logs that still exist.",
  );
}

/** The format of a ledger that this program can open; 0 for an empty file. */
function formatOf(db: Connection, path: string | null): number {
  if (scalar(db.prepare("SELECT count(*) FROM sqlite_schema")) === 0) return 0;
  if (scalar(db.prepare("PRAGMA application_id")) !== APPLICATION_ID) {
    throw damagedLedger(path, "it is some other SQLite database");
  }
  const format = Number(scalar(db.prepare("PRAGMA user_version")));
  if (format > FORMAT_VERSION) {
    throw new UserError(
      `The ledger ${path} has format ${format}, and this version reads up to ${FORMAT_VERSION}. ` +
        "Upgrade agent-cost-exporter, or use another --state-dir.",
    );
  }
  return format;
}

function migrate(db: Connection, path: string | null): void {
  const format = formatOf(db, path);
  // A power cut can lose the last commits, but each one's facts and cursors go together.
  db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608");
  if (format === FORMAT_VERSION) return;
  inTransaction(db, () => {
    for (const step of MIGRATIONS.slice(format)) db.exec(step);
    db.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${FORMAT_VERSION}`);
  });
}

/** The lock is an open transaction, so it ends with the process however that dies. */
async function takeLock(path: string, waitMs: number): Promise<Connection | null> {
  const lock = new Database(path);
  for (let waited = 0; ; waited += LOCK_RETRY_MS) {
    try {
      lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
      return lock;
    } catch (error) {
      if (isDamage(error))
        throw new UserError(`The lock file ${path} is damaged. It holds no data: delete it.`);
      if (codeOf(error) !== "SQLITE_BUSY") throw error;
      if (waited >= waitMs) return null;
      await sleep(LOCK_RETRY_MS);
    }
  }
}

async function openFile(path: string, lockWaitMs: number): Promise<OpenDatabase> {
  const lock = await takeLock(join(dirname(path), "ledger.lock"), lockWaitMs);
  const db = new Database(path, { timeout: BUSY_TIMEOUT_MS });
  if (lock) {
    migrate(db, path);
    return { db, path, lock, writable: true };
  }
  db.exec("PRAGMA query_only = ON");
  // The writer may have started only just now, and not have laid out its tables yet.
  for (let waited = 0; formatOf(db, path) < FORMAT_VERSION; waited += LOCK_RETRY_MS) {
    if (waited >= BUSY_TIMEOUT_MS) {
      throw new UserError(
        `An older agent-cost-exporter is writing to ${path}. Restart it with this version.`,
      );
    }
    await sleep(LOCK_RETRY_MS);
  }
  return { db, path, lock, writable: false };
}

/** Opens for writing if the lock comes free within `lockWaitMs`, else for reading. */
export async function openDatabase(stateDir: string | null, lockWaitMs: number): Promise<OpenDatabase> {
  if (stateDir === null) {
    const db = new Database(":memory:");
    migrate(db, null);
    return { db, path: null, lock: null, writable: true };
  }
  const path = join(stateDir, "ledger.db");
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    // SQLite would quietly fall back to reading, and say only "error 14" of a folder it may not write.
    for (const target of [stateDir, path].filter(existsSync)) accessSync(target, constants.W_OK);
    return await openFile(path, lockWaitMs);
  } catch (error) {
    if (error instanceof UserError) throw error;
    if (isDamage(error)) throw damagedLedger(path, messageOf(error));
    throw new UserError(
      `Cannot write to the state folder ${stateDir} (${messageOf(error)}). Use another --state-dir, or --no-state.`,
    );
  }
}
