// Most of a log's bytes are prompts and tool results. DSH writes each row's type, seq and time first, so
// those lines need never be decoded. A line of any other shape is parsed whole.
import { readsData, type Fold } from "./fold.ts";
import type { LineTaker } from "./lines.ts";

const ROW_HEAD = /\{"type":"([\w/-]+)","seq0?":(\d{1,9}),"time0?":(\d{1,14}),"data":/y;
const CHUNK_HEAD = /\{"turn":\d+,"step":\d+,"chunk":\{"type":"(?!usage")(?:(finish)|[\w-]+)"/y;
const REQUEST_CONFIG = /\{"header":\{"config":\{[^{}\n]*\}/y;
const NO_DATA = {};
const FINISH = { chunk: { type: "finish" } };
const CLOSING_BRACE = 0x7d;

/** Drops a byte-order mark. */
const utf8 = new TextDecoder();

function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

export function parseEveryLine(fold: Fold): LineTaker {
  return (bytes, start, end) => {
    const line = utf8.decode(bytes.subarray(start, end));
    if (line.trim() !== "") fold.row(parse(line));
  };
}

export function skimLines(fold: Fold): LineTaker {
  const parseLine = parseEveryLine(fold);
  return (bytes, start, end, text, textAt) => {
    const head = fold.state && bytes[end - 1] === CLOSING_BRACE && matchAt(ROW_HEAD, text, textAt);
    if (!head) return parseLine(bytes, start, end, text, textAt);
    const type = head[1] ?? "";
    const dataAt = head[0].length;
    // What the fold needs of the event's data, where the head of the line has it.
    let data: unknown = NO_DATA;
    if (type === "assistant/chunk") {
      const chunk = matchAt(CHUNK_HEAD, text, textAt + dataAt);
      data = chunk && (chunk[1] ? FINISH : NO_DATA);
    } else if (type === "request/header") {
      const config = matchAt(REQUEST_CONFIG, text, textAt + dataAt)?.[0];
      data = config && parse(`${bytes.toString("utf8", start + dataAt, start + dataAt + config.length)}}}`);
    } else if (readsData(type)) {
      data = undefined;
    }
    if (data) fold.event(type, Number(head[2]), Number(head[3]), data);
    else fold.row(parse(bytes.toString("utf8", start, end)));
  };
}
