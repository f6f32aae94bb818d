import * as v from "valibot";
import type { SourceDefinition, SourceSetting } from "../reader/source.ts";

/** A source given by its path alone: every option has its default. */
export function bareSource(
  { source, options }: SourceDefinition,
  location: string,
  named: boolean,
): SourceSetting {
  return { source, location, named, options: v.parse(v.object(options), {}) };
}
