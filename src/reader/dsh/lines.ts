import { Unreadable } from "./unreadable.ts";

/** The largest real lines are tool results of some tens of megabytes. */
export const MAX_LINE_BYTES = 128 << 20;

/** Enough of a line to tell what it is. */
const HEAD_BYTES = 2048;

/**
 * Takes the line from `start` to `end` of `bytes`. `text` holds the same bytes as Latin-1, at the same
 * indexes and for at least the line's head, so that patterns can match without decoding anything.
 */
export type LineTaker = (bytes: Buffer, text: string, start: number, end: number) => void;

/** Cuts a stream of chunks into whole lines. */
export class LineSplitter {
  /** The length of the line that has not ended yet. */
  heldBytes = 0;
  #held: Buffer[] = [];
  readonly #take: LineTaker;

  constructor(take: LineTaker) {
    this.#take = take;
  }

  push(chunk: Buffer): void {
    const text = chunk.toString("latin1");
    let start = 0;
    for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", start)) {
      if (this.heldBytes === 0) this.#take(chunk, text, start, end);
      else this.#finish(chunk.subarray(0, end));
      start = end + 1;
    }
    if (start < chunk.length) this.#hold(chunk.subarray(start));
  }

  #hold(piece: Buffer): void {
    this.heldBytes += piece.length;
    if (this.heldBytes > MAX_LINE_BYTES) {
      throw new Unreadable("too_large", `a line is longer than ${MAX_LINE_BYTES >> 20} MiB`);
    }
    this.#held.push(Buffer.from(piece));
  }

  #finish(piece: Buffer): void {
    this.#hold(piece);
    const line = Buffer.concat(this.#held);
    this.#held = [];
    this.heldBytes = 0;
    this.#take(line, line.toString("latin1", 0, HEAD_BYTES), 0, line.length);
  }
}
