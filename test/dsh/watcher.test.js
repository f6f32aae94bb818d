import { createHook } from "node:async_hooks";
import { appendFileSync, cpSync, mkdirSync, renameSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { DshSource } from "../../src/reader/dsh/source.ts";
import { SessionWatcher } from "../../src/reader/dsh/watcher.ts";
import { DshLog, SATURDAY } from "../support/dsh-log.js";
import { eventually } from "../support/processes.js";
import { scratch } from "../support/scratch.js";

const SESSIONS = 500;

function write(folder) {
  mkdirSync(folder, { recursive: true });
  appendFileSync(join(folder, "session.v4.jsonl"), "{}\n");
}

async function fileRequestsOf(work) {
  let count = 0;
  const hook = createHook({ init: (_, type) => (count += Number(type.startsWith("FSREQ"))) }).enable();
  await work().finally(() => hook.disable());
  return count;
}

/** Follows more sessions than get a watch, one after another. */
async function followMany() {
  const root = join(scratch(), "sessions");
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
  const expectChanged = (wanted) =>
    eventually(() => expect(wanted.filter((folder) => !changed.has(folder))).toEqual([]));
  const expectWritesSeen = (written, wanted = written) => {
    changed.clear();
    written.forEach(write);
    return expectChanged(wanted);
  };
  for (const folder of folders) watcher.follow(folder);
  await expectChanged(folders.slice(-256));
  return { root, folders, watcher, changed, expectWritesSeen };
}

/** A source that has swept once, and sweeps again only when the test says so. */
async function watchHome(home) {
  const states = new Map();
  let calls = 0;
  const commit = (batch) => {
    for (const { key, state } of batch.cursors) states.set(key, state);
    calls += batch.calls.length;
  };
  const store = { marks: () => new Map(), state: (key) => states.get(key), commit };
  const source = new DshSource({ location: home }, { store, now: () => SATURDAY, progress() {} });
  onTestFinished(() => source.close());
  source.watch(() => {});
  await source.scan("all");
  const expectSeenWithoutSweep = (log) => {
    const expected = calls + 1;
    log.respond({ input: 1 }).flush();
    return eventually(async () => {
      await source.scan("changed");
      expect(calls).toBe(expected);
    });
  };
  return { source, expectSeenWithoutSweep };
}

describe("after many sessions have come and gone", () => {
  test("the last 256 are watched, and the quiet ones are not", async () => {
    const { folders, changed, expectWritesSeen } = await followMany();
    await expectWritesSeen(folders, folders.slice(-256));
    expect(folders.slice(0, -256).filter((folder) => changed.has(folder))).toEqual([]);
  });

  test("a resumed session and a new one are watched", async () => {
    const { root, folders, watcher, expectWritesSeen } = await followMany();
    const both = [folders[0], join(root, "work", "new")];
    watcher.follow(both[0]);
    for (let round = 0; round < 3; round++) await expectWritesSeen(both);
  });

  test.for([
    ["while they are watched", () => {}],
    ["and followed again, as a parent is", (watcher, folder) => watcher.follow(folder)],
  ])("those deleted %s add nothing to the cost of a new one", async ([, afterDeleting]) => {
    const { root, folders, watcher, expectWritesSeen } = await followMany();
    for (const folder of folders.slice(-5)) {
      rmSync(folder, { recursive: true });
      afterDeleting(watcher, folder);
    }
    let made = 0;
    const makeThree = async () => {
      for (let index = 0; index < 3; index++) await expectWritesSeen([join(root, "work", `new${made++}`)]);
    };
    // Listing the workspace once takes a request for each session in it.
    await eventually(async () => expect(await fileRequestsOf(makeThree)).toBeLessThan(SESSIONS / 2));
    expect(made, "so many new sessions push the deleted ones out anyway").toBeLessThan(200);
  });
});

describe("a restore that puts a copy in the place of", () => {
  function restore(folder) {
    const spare = scratch();
    cpSync(folder, join(spare, "copy"), { recursive: true });
    renameSync(folder, join(spare, "original"));
    renameSync(join(spare, "copy"), folder);
  }

  test("a workspace leaves its sessions watched once they are followed again", async () => {
    const { root, folders, watcher, expectWritesSeen } = await followMany();
    const last = folders.slice(-1);
    restore(join(root, "work"));
    watcher.follow(last[0]);
    for (let round = 0; round < 3; round++) await expectWritesSeen(last);
    expect(watcher.hasLostRoot()).toBe(false);
  });

  test("the root leaves old and new sessions watched after the next sweep", async () => {
    const home = scratch();
    const log = new DshLog(home, "old").startTurn().flush();
    const { source, expectSeenWithoutSweep } = await watchHome(home);
    await expectSeenWithoutSweep(new DshLog(home, "before").startTurn());

    restore(join(home, "sessions"));
    await source.scan("all");
    await expectSeenWithoutSweep(log);
    for (const id of ["a", "b", "c"]) await expectSeenWithoutSweep(new DshLog(home, id).startTurn());
  });
});

test("a root that has been away counts as lost, though it is the same folder", async () => {
  const { root, watcher } = await followMany();
  expect(watcher.hasLostRoot()).toBe(false);
  await eventually(async () => {
    renameSync(root, `${root}.away`);
    await sleep(100);
    renameSync(`${root}.away`, root);
    expect(watcher.hasLostRoot()).toBe(true);
  });
});

test("old folders without a log take no watch from a live session", async () => {
  const home = scratch();
  const live = new DshLog(home, "live").startTurn().flush();
  for (let index = 0; index < 300; index++) {
    const folder = join(live.path, "..", "..", `empty${index}`);
    mkdirSync(folder);
    utimesSync(folder, 1, 1);
  }
  const { expectSeenWithoutSweep } = await watchHome(home);
  // The first is found by the workspace's first listing, and the second only after it.
  for (const id of ["a", "b"]) await expectSeenWithoutSweep(new DshLog(home, id).startTurn());
  await expectSeenWithoutSweep(live);
});
