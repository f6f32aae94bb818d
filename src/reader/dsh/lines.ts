import { Unreadable } from "./unreadable.ts";

/** The largest real lines are tool results of some tens of megabytes. */
const MAX_LINE_BYTES = 128 << 20;

/** Enough of a line to tell what it is. */
const HEAD_BYTES = 400;

/** Turned into text at a time: a run of short lines, but little of a long one. */
const TEXT_BYTES = 2048;
const NEWLINE = 0x0a;

/**
 * Takes the line from `start` to `end` of `bytes`. From `textAt`, `text` holds at least the line's head as
 * Latin-1, a character to a byte, so that patterns can match without decoding anything.
 */
export type LineTaker = (bytes: Buffer, start: number, end: number, text: string, textAt: number) => void;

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
    let text = "";
    let textStart = 0;
    for (let start = 0; start < chunk.length;) {
      if (textStart + text.length < Math.min(start + HEAD_BYTES, chunk.length)) {
        text = chunk.toString("latin1", start, start + TEXT_BYTES);
        textStart = start;
      }
      const inText = text.indexOf("\n", start - textStart);
      const end = inText >= 0 ? textStart + inText : chunk.indexOf(NEWLINE, textStart + text.length);
      if (end < 0) return this.#hold(chunk.subarray(start));
      if (this.heldBytes === 0) this.#take(chunk, start, end, text, start - textStart);
      else this.#finish(chunk.subarray(0, end));
      start = end + 1;
    }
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
    this.#take(line, 0, line.length, line.toString("latin1", 0, HEAD_BYTES), 0);
  }
}
