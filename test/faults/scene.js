import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test as base } from "vitest";
import { DshLog, SATURDAY } from "../support/dsh-log.js";
import { sum } from "../support/exposition.js";
import { eventually, run, serve } from "../support/processes.js";
import { scratch } from "../support/scratch.js";
import { CounterWatch } from "./counter-watch.js";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const MOVING_CLOCK = new URL("../support/moving-clock.js", import.meta.url).href;
const SCRAPE_EVERY_MS = 200;
const TOKEN_TYPES = { input: "input", output: "output", cacheRead: "cache_read" };

export const totalOf = (calls) =>
  calls.reduce((total, { input, output, cacheRead }) => total + input + output + cacheRead, 0);

/** Flash, off-peak. */
const costOf = (calls) =>
  calls.reduce((cost, { input, output, cacheRead }) => cost + (input + 4 * output + cacheRead / 50) / 1e6, 0);

const bucketsOf = (amountOf) =>
  Object.fromEntries(Object.keys(TOKEN_TYPES).map((key) => [key, amountOf(key)]));

/** A home, a state folder, a clock, and the test's own list of the calls that it wrote. */
export class Scene {
  folder = scratch();
  home = join(this.folder, "home");
  state = join(this.folder, "state");
  ledger = join(this.state, "ledger.db");
  calls = [];
  counters = new CounterWatch();
  /** The running `serve`. */
  server;
  #clock = join(this.folder, "clock");
  #scraping = Promise.resolve();

  constructor() {
    mkdirSync(join(this.home, "sessions"), { recursive: true });
    this.setClock(SATURDAY + 10 * MINUTE);
  }

  /** The program's clock stands at `time` until it is set again. */
  setClock(time) {
    writeFileSync(`${this.#clock}.new`, String(time));
    renameSync(`${this.#clock}.new`, this.#clock);
  }

  /** A session whose first turn has begun. */
  log(id, options) {
    return new DshLog(this.home, id, options).startTurn();
  }

  /** Adds a call to `log`, unlike any other in size so that a lost and a doubled one cannot cancel out. */
  respond(log) {
    const n = this.calls.length + 1;
    const usage = { input: 1000 + n * n, output: 10 + 3 * n, cacheRead: 64 * n };
    this.calls.push({ ...usage, time: log.time });
    return log.respond(usage);
  }

  /** Adds a call to `log` without writing it, and returns its bytes. */
  unwrittenCall(log) {
    const from = log.events.length;
    return log.encode(this.respond(log).events.slice(from));
  }

  /** Writes `count` calls, a frame each. */
  write(log, count = 1) {
    for (let index = 0; index < count; index++) this.respond(log).flush();
    return log;
  }

  #invocation({ args = [], home = this.home, stateless = false, ...options }) {
    const state = stateless ? ["--no-state"] : ["--state-dir", this.state];
    const env = { NODE_OPTIONS: `--import ${MOVING_CLOCK}`, CLOCK_FILE: this.#clock };
    return [["--dsh-home", home, ...state, "--timezone=UTC", ...args], { env, ...options }];
  }

  run(command, options = {}) {
    const [args, rest] = this.#invocation(options);
    return run([...command, ...args], rest);
  }

  async report(args = [], options = {}) {
    const { code, stdout, stderr } = await this.run(["report", "--json", ...args], options);
    if (code !== 0) throw new Error(`report exited with ${code}: ${stderr}`);
    return JSON.parse(stdout);
  }

  /** Starts `serve`, and scrapes it until it is stopped. */
  async start(options = {}) {
    const server = await serve(...this.#invocation(options));
    this.counters.restart();
    this.server = server;
    void this.#keepScraping(server);
  }

  async #keepScraping(server) {
    while (this.server === server) {
      // A process that has died fails the test's own next scrape.
      await this.scrape().catch(() => undefined);
      await sleep(SCRAPE_EVERY_MS);
    }
  }

  /** Resolves to the exit code. */
  async stop(signal) {
    const { server } = this;
    this.server = undefined;
    await this.#scraping;
    return server?.stop(signal);
  }

  /** One at a time, so that counters are seen in the order in which they were served. */
  scrape() {
    const { server } = this;
    const text = this.#scraping.then(async () => {
      const response = await fetch(`${server.url}/metrics`).catch((cause) => {
        throw new Error(`no answer from the program, which said: ${server.output}`, { cause });
      });
      const body = await response.text();
      if (response.ok) this.counters.take(body);
      else this.counters.violations.push(`a scrape got ${response.status}: ${body}`);
      return body;
    });
    this.#scraping = text.catch(() => undefined);
    return text;
  }

  /** Waits for a scrape that passes `check`. */
  until(check) {
    return eventually(async () => check(await this.scrape()), 30_000);
  }

  expectMetric(name, labels, value) {
    return this.until((text) => {
      expect(text).toContain(`# TYPE ${name} `);
      expect(sum(text, name, labels), `${name} ${JSON.stringify(labels)}`).toBe(value);
    });
  }

  expectUnreadable(reason, count) {
    return this.expectMetric("agent_exporter_unreadable_logs", { reason }, count);
  }

  /** Waits until `window` holds exactly `calls`, bucket by bucket. */
  expectWindow(window, calls) {
    return this.until((text) => {
      const tokensOf = (key) => sum(text, "agent_usage_tokens", { window, token_type: TOKEN_TYPES[key] });
      const written = bucketsOf((key) => calls.reduce((total, call) => total + call[key], 0));
      expect(bucketsOf(tokensOf), `the window ${window}`).toEqual(written);
    });
  }

  /** Waits until the totals hold exactly `calls`, and the counters have risen by exactly `counted`. */
  async expectTotals(calls = this.calls, counted = calls) {
    await this.expectWindow("month", calls);
    await this.until((text) => {
      expect(sum(text, "agent_spend", { window: "month" })).toBeCloseTo(costOf(calls), 8);
      if (counted === null) return;
      expect(this.counters.increase("agent_tokens_total")).toBe(totalOf(counted));
      expect(this.counters.increase("agent_cost_total")).toBeCloseTo(costOf(counted), 8);
    });
  }

  /** Waits for a full scan that began after this call. Only such a scan changes the duration. */
  async swept() {
    const seen = new Set();
    await this.until((text) => {
      expect(seen.add(sum(text, "agent_exporter_scan_duration_seconds")).size).toBeGreaterThan(2);
    });
  }

  /** A clean stop and a new start keep the totals, and add nothing to the counters. */
  async expectRestartToKeep(calls = this.calls, options = {}) {
    expect(await this.stop()).toBe(0);
    await this.start(options);
    await this.expectTotals(calls, null);
    expect(await this.scrape()).not.toMatch(/^agent_(tokens|cost)_total/m);
  }
}

/** A test with a `scene`. It fails if a counter ever misbehaved, or rose by more than was written. */
export const test = base.extend({
  // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern
  scene: async ({}, use) => {
    const scene = new Scene();
    await use(scene);
    await scene.stop("SIGKILL");
    expect(scene.counters.violations).toEqual([]);
    expect(scene.counters.increase("agent_tokens_total")).toBeLessThanOrEqual(totalOf(scene.calls));
  },
});
