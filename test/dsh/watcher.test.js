import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { SessionWatcher } from "../../src/reader/dsh/watcher.ts";
import { eventually } from "../support/processes.js";
import { scratch } from "../support/scratch.js";

const SESSIONS = 1000;

function write(folder) {
  mkdirSync(folder, { recursive: true });
  appendFileSync(join(folder, "session.v4.jsonl"), "{}\n");
}

/** Follows far more sessions than get a watch, one after another. */
function followMany() {
  const root = scratch();
  const folders = Array.from({ length: SESSIONS }, (_, index) => join(root, "work", `s${index}`));
  folders.forEach(write);
  const known = new Set(folders);
  const changed = new Set();
  const warnings = [];
  const watcher = new SessionWatcher(
    {
      root,
      isKnown: (folder) => known.has(folder),
      onChange: (folder) => changed.add(folder),
      log: { warn: (message) => warnings.push(message) },
    },
    [],
  );
  onTestFinished(async () => {
    await watcher.close();
    expect(warnings).toEqual([]);
  });
  for (const folder of folders) watcher.follow(folder);
  const expectChanged = (wanted) =>
    eventually(() => expect(wanted.filter((folder) => !changed.has(folder))).toEqual([]));
  return { root, folders, watcher, changed, expectChanged };
}

describe("after many sessions have come and gone", () => {
  test("the last 256 are watched, and the quiet ones are not", async () => {
    const { folders, changed, expectChanged } = followMany();
    const recent = folders.slice(-256);
    await expectChanged(recent);
    changed.clear();
    folders.forEach(write);
    await expectChanged(recent);
    expect(folders.slice(0, -384).filter((folder) => changed.has(folder))).toEqual([]);
  });

  test("a resumed session and a new one are watched", async () => {
    const { root, folders, watcher, changed, expectChanged } = followMany();
    await expectChanged(folders.slice(-256));
    const both = [folders[0], join(root, "work", "new")];
    watcher.follow(both[0]);
    write(both[1]);
    await expectChanged(both);
    changed.clear();
    both.forEach(write);
    await expectChanged(both);
  });
});
