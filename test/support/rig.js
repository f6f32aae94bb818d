import { onTestFinished } from "vitest";
import { createBook } from "../../src/cli/wiring.ts";
import { Collector } from "../../src/collector/collector.ts";
import { createScraper } from "../../src/exporter/prometheus.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { Counters } from "../../src/usage/counters.ts";
import { SATURDAY } from "./dsh-log.js";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const silent = { debug() {}, info() {}, warn() {}, error() {} };

/**
 * A collector inside the test's process, on a clock that the test sets (`rig.now`) and with no timers:
 * it has scanned once, and scans again on `scan()`. `home` may be a list.
 */
export async function openRig(home, { now = SATURDAY + MINUTE, stateDir = null, detail, ...overrides } = {}) {
  const settings = {
    currency: "CNY",
    timezone: "Asia/Shanghai",
    staleAfterMs: 45 * MINUTE,
    countFailedAttempts: false,
    prices: [],
    routes: {},
    budgets: {},
    textLabels: true,
    ...overrides,
  };
  const rig = { now };
  const clock = () => rig.now;
  const health = () => collector.health();
  const ledger = await Ledger.open(stateDir);
  const usage = createBook(ledger, settings, health, settings.scope, clock);
  const counters = new Counters(clock);
  const collector = await Collector.open({
    ledger,
    sources: [home].flat().map((location) => ({ source: "dsh", location, named: true, options: {} })),
    log: silent,
    logProblems: false,
    now: clock,
    progress: (done, total) => (rig.progress = [done, total]),
    onCommit: (changes) => usage.apply(changes, counters),
  });
  let closing;
  Object.assign(rig, {
    ledger,
    usage,
    collector,
    scan: () => collector.scanAll(),
    session: (id) => usage.session({ source: "dsh", id }),
    sessions: () => usage.heads().map((head) => usage.session(head)),
    problems: () => health().sources.flatMap((source) => source.problems),
    metrics: createScraper(
      { ...settings, version: "0.0.0", usage, counters, health, now: clock },
      { windowMs: 7 * DAY, maxSubagents: 1000, staleAfterMs: settings.staleAfterMs, ...detail },
    ),
    close: () => (closing ??= collector.close().then(() => ledger.close())),
  });
  onTestFinished(rig.close);
  await usage.load();
  await rig.scan();
  return rig;
}
