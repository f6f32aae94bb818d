import { once } from "node:events";
import { request } from "node:http";
import { buffer } from "node:stream/consumers";

/** Unlike `fetch`, this sends any `Host` and leaves the body as it came. */
export async function ask(url, options = {}) {
  const [response] = await once(request(url, { agent: false, ...options }).end(), "response");
  const body = await buffer(response);
  return { status: response.statusCode, headers: response.headers, body, text: body.toString() };
}

export async function json(url) {
  const { status, text } = await ask(url);
  if (status !== 200) throw new Error(`HTTP ${status} from ${url}: ${text}`);
  return JSON.parse(text);
}
