import * as v from "valibot";
import type { SourceDefinition, SourceSetting } from "../reader/source.ts";

/** An option that is not `given`, or has no value, takes its default. */
export function sourceSetting(
  { source, options }: SourceDefinition,
  location: string,
  named: boolean,
  given: Record<string, unknown> = {},
): SourceSetting {
  const set = Object.entries(given).filter(([, value]) => value !== null && value !== undefined);
  return {
    source,
    location,
    named,
    options: { ...v.parse(v.object(options), {}), ...Object.fromEntries(set) },
  };
}
