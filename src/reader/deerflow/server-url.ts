import { codeOf, messageOf } from "../../facts/errors.ts";

/** A server's address. It may hold a password, so only `name` and `failure` are fit to show. */
export class ServerUrl {
  readonly href: string;
  readonly name: string;
  readonly #secrets: string[];

  constructor(server: string, text: string, scheme: RegExp) {
    const url = URL.parse(text);
    // An unescaped / ? or # in a password leaves its start where the host or port should be.
    if (!url || !scheme.test(url.protocol) || (url.pathname + url.search + url.hash).includes("@")) {
      throw new Error(`the URL of ${server} is not valid: check its scheme, and percent-encode its password`);
    }
    this.href = text;
    this.name = url.host ? `${server} at ${url.host}` : server;
    const decoded = new URLSearchParams(`p=${url.password.replace(/[+&]/g, encodeURIComponent)}`).get("p");
    this.#secrets = [url.password, decoded, url.searchParams.get("password")].flatMap((each) => each || []);
  }

  failure(error: unknown): Error {
    // A refusal on both IPv4 and IPv6 has a code but no message.
    const cause = messageOf(error) || (codeOf(error) ?? "no answer");
    return new Error(
      `${this.name}: ${this.#secrets.reduce((text, each) => text.replaceAll(each, "***"), cause)}`,
    );
  }
}
