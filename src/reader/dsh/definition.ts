import { homedir } from "node:os";
import { join, resolve } from "node:path";
import untildify from "untildify";
import type { SourceDefinition } from "../source.ts";

export const dsh: SourceDefinition = {
  source: "dsh",
  flag: "dsh-home",
  help: "a DeepSeek Harness home, or its sessions folder (default: $DSH_HOME, else ~/.dsh)",
  options: {},
  defaultLocation: (env) => resolve(untildify(env.DSH_HOME?.trim() || join(homedir(), ".dsh"))),
  open: async (setting, context) => {
    const { DshSource } = await import("./source.ts");
    return new DshSource(setting, context);
  },
};
