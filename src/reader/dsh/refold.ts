// The second opinion: another zstd decoder, no cursor, and every line parsed.
import { Decompress } from "fzstd";
import { messageOf } from "../../facts/errors.ts";
import type { Batch } from "../../facts/facts.ts";
import { findLog, listSessions, type FoundLog } from "./inventory.ts";
import { libzstd, type FrameDecoder } from "./libzstd.ts";
import { readLog, type Method } from "./read-log.ts";
import { parseEveryLine } from "./skim.ts";
import { Unreadable } from "./unreadable.ts";

const decodeWithFzstd: FrameDecoder = (file, start, end, take) => {
  const stream = new Decompress((chunk) => take(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)));
  try {
    for (let position = start; position < end;) {
      const piece = Uint8Array.from(file.view(position, 1).subarray(0, end - position));
      position += piece.length || Infinity;
      stream.push(piece, position >= end);
    }
  } catch (error) {
    if (error instanceof Unreadable) throw error;
    throw new Unreadable("corrupt", `corrupt zstd frame at byte ${start} (${messageOf(error)})`);
  }
};

export async function plainMethod(): Promise<Method> {
  const verify = await libzstd();
  return {
    lines: parseEveryLine,
    decode: (file, start, end, take) => {
      // fzstd ignores checksums, and would pass off damaged counts as calls that the ledger lacks.
      verify(file, start, end, () => undefined);
      decodeWithFzstd(file, start, end, take);
    },
  };
}

function readableLog(folder: string): FoundLog | undefined {
  try {
    return findLog(folder);
  } catch {
    // The scan has reported it.
    return undefined;
  }
}

export async function* refoldLogs(
  root: string,
  since: number,
  now: number,
  progress: (done: number, total: number) => void,
): AsyncGenerator<Batch> {
  const method = await plainMethod();
  const { folders } = listSessions(root);
  for (const [index, folder] of folders.entries()) {
    const log = readableLog(folder);
    if (log && log.stats.mtimeMs >= since) yield readLog({ ...log, state: undefined, now }, method).facts;
    progress(index + 1, folders.length);
  }
}
