import { readFileSync } from "node:fs";
import { parseEnv } from "node:util";

/** DeerFlow's variables, as far as they can be known from here. Values may be secrets. */
export class Environment {
  readonly #variables: NodeJS.Dict<string> = {};

  /** Our own variables win over the files', and an earlier file over a later one. */
  constructor(dotenvFiles: readonly string[], own: NodeJS.ProcessEnv) {
    for (const file of dotenvFiles.toReversed()) Object.assign(this.#variables, readDotenv(file));
    for (const [name, value] of Object.entries(this.#variables)) {
      this.#variables[name] = value?.replace(
        /\$\{(\w+)(?::-([^}]*))?\}/g,
        (_, other: string, fallback?: string) => own[other] || this.#variables[other] || fallback || "",
      );
    }
    // Compose passes a variable that is not set as an empty one.
    for (const [name, value] of Object.entries(own)) if (value) this.#variables[name] = value;
  }

  get(name: string): string | undefined {
    return this.#variables[name] || undefined;
  }

  /** A config value, with `$NAME` replaced. Undefined when that variable is not set. */
  resolve(value: unknown): unknown {
    return typeof value === "string" && value.startsWith("$") ? this.get(value.slice(1)) : value;
  }

  /** Like {@link resolve}, for a setting that we cannot do without if it is there. */
  text(key: string, value: unknown): string | undefined {
    if (typeof value !== "string" || value === "") return undefined;
    const resolved = this.resolve(value);
    if (typeof resolved === "string") return resolved;
    const variable = /^\$\w+$/.test(value) ? value : "a variable";
    throw new Error(`${key} names ${variable}, which is set neither here nor in a readable .env of DeerFlow`);
  }
}

/** A missing or private file matters only once one of its variables is needed. */
function readDotenv(file: string): NodeJS.Dict<string> {
  try {
    return parseEnv(new TextDecoder().decode(readFileSync(file))) as NodeJS.Dict<string>;
  } catch {
    return {};
  }
}
