// LangChain messages, as checkpoints, run events and stream events all hold them.
import { Decoder, ExtData } from "@msgpack/msgpack";
import type { Ending } from "../../../facts/facts.ts";
import { fieldsOf, isFields, listOf, textOf, usageOf, type Fields, type Usage } from "../values.ts";

export interface TaskCall {
  id: string;
  label: string | null;
  kind: string | null;
}

/** A response of the lead or of its middleware. */
export interface Response {
  model: string;
  usage: Usage | null;
  calls: TaskCall[];
}

export interface TaskResult {
  task: string;
  ending: Ending;
  model: string | null;
  usage: Usage | null;
}

const KEYWORD_OBJECT = 2;
const MESSAGE_TYPES = [4, 5];

/** A list is allocated at its declared length, so one that is longer than its bytes is refused first. */
function decode(bytes: Uint8Array): unknown {
  return new Decoder({ maxArrayLength: bytes.length }).decode(bytes);
}

const ENDINGS = new Map<unknown, Ending>([
  ["completed", "completed"],
  ["failed", "failed"],
  ["cancelled", "cancelled"],
  ["timed_out", "timed_out"],
  ["polling_timed_out", "timed_out"],
  ["max_turns_reached", "capped"],
]);

/** Results from before DeerFlow recorded a status tell it by their first words. */
const LEGACY_ENDINGS: [RegExp, Ending][] = [
  [/^Task Succeeded/, "completed"],
  [/^Task (polling )?timed out/, "timed_out"],
  [/^Task cancelled/, "cancelled"],
  [/^(Task failed|Error)/, "failed"],
];

/** The messages of a write, or none if it replays history. Throws when it cannot be decoded. */
export function newMessages(bytes: Uint8Array): Fields[] {
  const value = decode(bytes);
  const messages: Fields[] = [];
  // A replay ends with the user's message, so going backwards spares decoding the history.
  for (const item of (Array.isArray(value) ? value : [value]).toReversed()) {
    let message: unknown = item;
    if (item instanceof ExtData) {
      if (item.type !== KEYWORD_OBJECT && !MESSAGE_TYPES.includes(item.type)) continue;
      const [, className, fields] = listOf(decode(item.data as Uint8Array));
      if (className === "Overwrite") return [];
      message = fields;
    }
    if (!isFields(message)) continue;
    if (message.type === "human" || message.type === "remove") return [];
    messages.push(message);
  }
  return messages.reverse();
}

export function responseOf(message: Fields): Response {
  const metadata = fieldsOf(message.response_metadata);
  return {
    model: textOf(metadata.model_name) ?? textOf(metadata.model) ?? "unknown",
    usage: usageOf(message.usage_metadata),
    calls: listOf(message.tool_calls).flatMap((each) => {
      const call = fieldsOf(each);
      const id = textOf(call.id);
      const { description, subagent_type } = fieldsOf(call.args);
      return call.name === "task" && id
        ? [{ id, label: textOf(description), kind: textOf(subagent_type) }]
        : [];
    }),
  };
}

export function endingOf(status: unknown): Ending {
  return ENDINGS.get(status) ?? "unknown";
}

/** Undefined unless the message is the result of a task. Its own `status` says nothing of the task. */
export function resultOf(message: Fields): TaskResult | undefined {
  const task = textOf(message.tool_call_id);
  if (message.type !== "tool" || message.name !== "task" || !task) return undefined;
  const said = fieldsOf(message.additional_kwargs);
  const text = textOf(message.content) ?? textOf(fieldsOf(listOf(message.content)[0]).text) ?? "";
  let ending = endingOf(said.subagent_status);
  if (!said.subagent_status)
    ending = LEGACY_ENDINGS.find(([start]) => start.test(text.trim()))?.[1] ?? ending;
  const capped = /^(turn|token|loop)_capped$/.test(textOf(said.subagent_stop_reason) ?? "");
  return {
    task,
    ending: capped && (ending === "completed" || ending === "failed") ? "capped" : ending,
    model: textOf(said.subagent_model_name),
    usage: usageOf(said.subagent_token_usage),
  };
}
