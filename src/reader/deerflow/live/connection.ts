import { createClient } from "@redis/client";
import type { ServerUrl } from "../server-url.ts";

const TIMEOUT_MS = 5000;

interface Client {
  readonly isOpen: boolean;
  sendCommand(command: string[]): Promise<unknown>;
  destroy(): void;
}

/** Connects when it is needed, and again after any failure. Its errors hold no secret. */
export class RedisConnection {
  readonly #url: ServerUrl;
  #client: Client | undefined;

  constructor(url: ServerUrl) {
    this.#url = url;
  }

  async send(...command: string[]): Promise<unknown> {
    // The client's own timeout ends once a command is written, so a server that hangs would hang us.
    let timer: NodeJS.Timeout | undefined;
    const silence = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`no answer in ${TIMEOUT_MS / 1000} s`)), TIMEOUT_MS);
    });
    try {
      return await Promise.race([this.#send(command), silence]);
    } catch (error) {
      this.close();
      throw this.#url.failure(error);
    } finally {
      clearTimeout(timer);
    }
  }

  close(): void {
    if (this.#client?.isOpen) this.#client.destroy();
    this.#client = undefined;
  }

  async #send(command: string[]): Promise<unknown> {
    if (this.#client?.isOpen) return this.#client.sendCommand(command);
    const client = createClient({
      url: this.#url.href,
      RESP: 2,
      disableClientInfo: true,
      socket: { reconnectStrategy: false },
    });
    // The command that meets a failure reports it.
    client.on("error", () => {});
    this.#client = client;
    await client.connect();
    return client.sendCommand(command);
  }
}
