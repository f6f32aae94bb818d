import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

const root = realpathSync(mkdtempSync(join(tmpdir(), "agent-cost-test-")));
afterAll(() => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));

/** A new empty folder, removed when the test file ends. */
export function scratch() {
  return mkdtempSync(join(root, "t"));
}
