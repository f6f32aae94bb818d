import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DemoAgent } from "../demo/agent.ts";
import { messageOf } from "../facts/errors.ts";
import type { Logger } from "../facts/logger.ts";
import type { Currency } from "../pricing/types.ts";
import type { Budgets } from "../usage/views.ts";
import { serve } from "./serve.ts";
import type { Settings } from "./settings.ts";

/** Its opening session shows two models, a nested subagent, several endings and one still collecting. */
const SEED = 242;
const STEP_MS = 1000;

/** A little above what the history spends, so that a demo left running shows the budget alerts. */
const BUDGETS: Record<Currency, Budgets> = {
  CNY: { today: 25, month: 350 },
  USD: { today: 4, month: 50 },
};

/** `serve` over a simulated agent. The user's own sources and ledger stay untouched. */
export async function demo(settings: Settings, log: Logger): Promise<void> {
  const home = mkdtempSync(join(tmpdir(), "agent-cost-demo-"));
  let timer: NodeJS.Timeout | undefined;
  const cleanUp = (): void => {
    clearInterval(timer);
    rmSync(home, { recursive: true, force: true, maxRetries: 3 });
    process.off("SIGINT", cleanUp).off("SIGTERM", cleanUp).off("SIGHUP", hangUp);
  };
  const hangUp = (): void => {
    cleanUp();
    process.kill(process.pid, "SIGHUP");
  };
  // Not only in `finally`: a second signal ends the process at once, and Ctrl-C under npm sends two.
  process.on("SIGINT", cleanUp).on("SIGTERM", cleanUp).on("SIGHUP", hangUp);
  try {
    const agent = new DemoAgent(home, { seed: SEED, timezone: settings.timezone, now: () => Date.now() });
    log.info(`Demo: a simulated agent is writing its logs to ${home}, which is removed on exit.`);
    timer = setInterval(() => {
      try {
        agent.step();
      } catch (error) {
        clearInterval(timer);
        log.error(`The simulated agent stopped: ${messageOf(error)}`);
      }
    }, STEP_MS);
    const hasBudget = Object.keys(settings.budgets).length > 0;
    await serve(
      {
        ...settings,
        sources: [{ source: "dsh", location: home, named: true, options: {} }],
        stateDir: null,
        budgets: hasBudget ? settings.budgets : BUDGETS[settings.currency],
      },
      log,
    );
  } finally {
    cleanUp();
  }
}
