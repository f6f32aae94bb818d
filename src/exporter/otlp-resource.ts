// Who is pushing. A store turns `service.name` into `job` and `service.instance.id` into `instance`.
import { createHash } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { homedir, hostname } from "node:os";
import { join } from "node:path";
import {
  defaultResource,
  detectResources,
  envDetector,
  hostDetector,
  resourceFromAttributes,
  type Resource,
} from "@opentelemetry/resources";
import { codeOf, messageOf, UserError } from "../facts/errors.ts";

export const INSTANCE = "service.instance.id";

/** The host name is for people. The digest parts two laptops of one name, and two users of one host. */
async function nameMachine(stateDir: string | null): Promise<string> {
  const host = detectResources({ detectors: [hostDetector] });
  await host.waitForAsyncAttributes?.();
  const identity = JSON.stringify([host.attributes["host.id"], hostname(), stateDir ?? homedir()]);
  return `${hostname()}-${createHash("sha256").update(identity).digest("hex").slice(0, 8)}`;
}

async function savedName(path: string): Promise<string> {
  try {
    return (await readFile(path, "utf8")).trim();
  } catch (error) {
    if (codeOf(error) === "ENOENT") return "";
    throw error;
  }
}

/** Kept beside the ledger, because host names change and a second name would count the history twice. */
async function stableName(stateDir: string | null): Promise<string> {
  if (stateDir === null) return nameMachine(null);
  const path = join(stateDir, "instance");
  try {
    const saved = await savedName(path);
    if (saved) return saved;
    const name = await nameMachine(stateDir);
    await writeFile(path, `${name}\n`);
    return name;
  } catch (error) {
    throw new UserError(`${path}: cannot keep the name of this instance: ${messageOf(error)}`);
  }
}

export async function describeSender(version: string, stateDir: string | null): Promise<Resource> {
  const given = detectResources({ detectors: [envDetector] });
  const own = resourceFromAttributes({
    "service.name": "agent-cost-exporter",
    "service.version": version,
  });
  const instance = resourceFromAttributes({
    [INSTANCE]: given.attributes[INSTANCE] || (await stableName(stateDir)),
  });
  return defaultResource().merge(own).merge(given).merge(instance);
}
