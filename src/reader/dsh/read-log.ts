// Reads what is new in one log. The cursor moves only past whole lines in whole, verified frames.
import { closeSync, constants, fstatSync, openSync } from "node:fs";
import { crc32 } from "node:zlib";
import { emptyBatch, type Batch } from "../../facts/facts.ts";
import { FileWindow, type ByteSource } from "./file-window.ts";
import { FOLD_VERSION, type FoldState } from "./fold-state.ts";
import { Fold } from "./fold.ts";
import { checkTornTail, frameEnd } from "./frames.ts";
import { checkFormat } from "./header.ts";
import { isAbsent, type LogName } from "./layout.ts";
import type { FrameDecoder } from "./libzstd.ts";
import { LineSplitter, type LineTaker } from "./lines.ts";
import { faultOf, Unreadable, type Fault } from "./unreadable.ts";

export interface LogJob extends LogName {
  path: string;
  /** The stored {@link Position}, as JSON. */
  state: string | undefined;
  now: number;
}

export interface LogReading {
  facts: Batch;
  /** The new {@link Position}, as JSON; missing if the log could not be opened. */
  state: string | undefined;
  fault: Fault | undefined;
  /** Facts wait on a fork's seed, so the log is worth another look even if it does not change. */
  waiting: boolean;
  readBytes: number;
  skippedNow: number;
  skippedInAll: number;
}

export interface Method {
  decode: FrameDecoder;
  lines(fold: Fold): LineTaker;
}

interface Position {
  fold: number;
  /** The log's name and inode. */
  file: string;
  offset: number;
  /** A checksum of the bytes before `offset`, which tells an append from a rewrite. */
  tail: number;
  skipped: number;
  folded: FoldState | null;
}

const TAIL_BYTES = 256;

/** DSH writes a fork's seed in one go, so a log that has been quiet for this long has all of it. */
const SEED_SETTLES_MS = 60_000;

function tailAt(file: ByteSource, offset: number): number {
  const length = Math.min(offset, TAIL_BYTES);
  return crc32(file.view(offset - length, length).subarray(0, length));
}

function resume(state: string | undefined, identity: string, file: ByteSource): Position {
  const stored = state ? (JSON.parse(state) as Position) : undefined;
  const fits = stored?.fold === FOLD_VERSION && stored.file === identity && stored.offset <= file.size;
  if (fits && stored.tail === tailAt(file, stored.offset)) return stored;
  return { fold: FOLD_VERSION, file: identity, offset: 0, tail: 0, skipped: 0, folded: null };
}

interface Pass {
  from: Position;
  fold: Fold;
  offset: number;
  /** The fold has taken lines from beyond `offset`, which cannot be trusted. */
  overran: boolean;
  error?: Unreadable;
}

function feedPlain(file: ByteSource, lines: LineSplitter, pass: Pass): void {
  for (let position = pass.offset; position < file.size;) {
    const chunk = file.view(position, 1).subarray(0, 96 << 10);
    if (chunk.length === 0) return;
    lines.push(chunk);
    position += chunk.length;
    pass.offset = position - lines.heldBytes;
  }
}

function feedFrames(
  file: ByteSource,
  lines: LineSplitter,
  pass: Pass,
  limit: number,
  decode: FrameDecoder,
): void {
  for (let start = pass.offset; start < limit;) {
    const end = frameEnd(file, start);
    if (end === undefined) return checkTornTail(file, start);
    pass.overran = true;
    decode(file, start, end, (chunk) => lines.push(chunk));
    start = end;
    if (lines.heldBytes > 0) continue;
    pass.offset = end;
    pass.overran = false;
  }
}

function readOpenLog(job: LogJob, descriptor: number, method: Method): LogReading {
  const { ino, size, mtimeMs } = fstatSync(descriptor);
  const file = new FileWindow(descriptor, size);
  const foldUpTo = (limit: number): Pass => {
    const from = resume(job.state, `${job.name}:${ino}`, file);
    const fold = new Fold(from.folded, job.now, mtimeMs);
    const pass: Pass = { from, fold, offset: from.offset, overran: false };
    const lines = new LineSplitter(method.lines(fold));
    try {
      if (job.compressed) feedFrames(file, lines, pass, limit, method.decode);
      else feedPlain(file, lines, pass);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      pass.error = error;
    }
    return pass;
  };

  const first = foldUpTo(size);
  // A frame's checksum comes after its lines. Folding again up to that frame is the way to take them back.
  const last = first.overran ? foldUpTo(first.offset) : first;
  if (last.overran) throw new Unreadable("io", "the log was rewritten while it was read");
  const { from, fold, offset } = last;
  let error = first.error;
  const { state } = fold;
  if (state && !state.pastSeed && !error && job.now - mtimeMs > SEED_SETTLES_MS) {
    if (state.markers > 0) state.pastSeed = true;
    else error = new Unreadable("corrupt", "this fork never marks the end of what it inherited");
  }

  const facts = emptyBatch();
  fold.drainInto(facts);
  const skipped = from.skipped + fold.skipped;
  const position: Position = {
    fold: from.fold,
    file: from.file,
    offset,
    tail: tailAt(file, offset),
    skipped,
    folded: state,
  };
  return {
    facts,
    state: JSON.stringify(position),
    fault: error && faultOf(error, job.path),
    waiting: state?.pastSeed === false && !error,
    readBytes: offset - from.offset,
    skippedNow: fold.skipped,
    skippedInAll: skipped,
  };
}

/** Never throws: a log that cannot be read is a result like any other. */
export function readLog(job: LogJob, method: Method): LogReading {
  let descriptor: number | undefined;
  try {
    checkFormat(job.generation);
    // Without O_NONBLOCK, a named pipe in a log's place would stop the thread for good.
    descriptor = openSync(job.path, constants.O_RDONLY | constants.O_NONBLOCK);
    return readOpenLog(job, descriptor, method);
  } catch (error) {
    const fault = isAbsent(error) ? undefined : faultOf(error, job.path);
    const nothing = { waiting: false, readBytes: 0, skippedNow: 0, skippedInAll: 0 };
    return { facts: emptyBatch(), state: undefined, fault, ...nothing };
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
