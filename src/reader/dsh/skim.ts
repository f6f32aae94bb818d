// Most of a log's bytes are prompts and tool results. DSH writes each row's type, seq and time first, so
// those lines need never be decoded. A line of any other shape is parsed whole.
import { readsData, type Fold } from "./fold.ts";
import type { LineTaker } from "./lines.ts";

const ROW_HEAD = /\{"type":"([\w/-]+)","seq0?":(\d{1,9}),"time0?":(\d{1,14}),"data":/y;
const TEXT_CHUNK = /\{"turn":\d+,"step":\d+,"chunk":\{"type":"(?!usage"|finish")[\w-]+"/y;
const REQUEST_CONFIG = /\{"header":\{"config":\{[^{}\n]{0,1000}\}/y;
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
  return (bytes, _text, start, end) => {
    const line = utf8.decode(bytes.subarray(start, end));
    if (line.trim() !== "") fold.row(parse(line));
  };
}

export function skimLines(fold: Fold): LineTaker {
  const parseLine = parseEveryLine(fold);
  return (bytes, text, start, end) => {
    const head = fold.state && bytes[end - 1] === CLOSING_BRACE && matchAt(ROW_HEAD, text, start);
    if (!head) return parseLine(bytes, text, start, end);
    const type = head[1] ?? "";
    const dataAt = start + head[0].length;
    let data: unknown;
    if (type === "request/header") {
      const config = matchAt(REQUEST_CONFIG, text, dataAt);
      data = config && parse(`${bytes.toString("utf8", dataAt, dataAt + config[0].length)}}}`);
      if (!data) return parseLine(bytes, text, start, end);
    } else if (type === "assistant/chunk" ? !matchAt(TEXT_CHUNK, text, dataAt) : readsData(type)) {
      return fold.row(parse(bytes.toString("utf8", start, end)));
    }
    fold.event(type, Number(head[2]), Number(head[3]), data);
  };
}
