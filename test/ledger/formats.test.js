// A ledger that a release wrote must open, whole, in every later one.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { FORMAT_VERSION } from "../../src/ledger/schema.ts";
import { SATURDAY } from "../support/dsh-log.js";
import { reportJson } from "../support/processes.js";
import { scratch } from "../support/scratch.js";

const FORMATS = new URL("formats/", import.meta.url);
const formats = Array.from({ length: FORMAT_VERSION }, (_, index) => `${index + 1}.sql`);

test("there is a ledger of every format", () => {
  expect(new Set(readdirSync(FORMATS))).toEqual(new Set(formats));
});

test.each(formats)("the ledger %s gives all of its history, with its sources gone", async (name) => {
  const stateDir = scratch();
  new Database(join(stateDir, "ledger.db")).exec(readFileSync(new URL(name, FORMATS), "utf8"));
  const args = ["--state-dir", stateDir, "--dsh-home", scratch(), "--currency=USD"];
  const options = { now: SATURDAY + 60_000 };
  expect((await reportJson(args, options)).sessions).toMatchObject([
    {
      source: "dsh",
      id: "session-cart",
      title: "购物车",
      workspace: "shop",
      turns: [{ turn: 1, status: "completed", lead: { input: 1000, output: 100 } }],
      subagents: [
        {
          id: "docs",
          label: "Document the cart",
          kind: "ptc",
          status: "capped",
          usage: { input: 200_300, output: 10_000, cacheRead: 500_000, cacheWrite: 40, cost: 0.037551 },
        },
        { id: "codex", label: "Review", status: "unknown", usage: null },
      ],
    },
    {
      source: "deerflow",
      title: "Plans",
      turns: [{ turn: 1, status: "completed", lead: { input: 1000, output: 100, unpricedTokens: 0 } }],
      subagents: [{ id: "r:a", model: "small", status: "completed", usage: { input: 500, output: 50 } }],
    },
  ]);
});
