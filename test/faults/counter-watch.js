import { series } from "../support/exposition.js";

/** Follows counters through scrapes and restarts, and adds up what `increase()` would see. */
export class CounterWatch {
  violations = [];
  #increases = new Map();
  #last = new Map();

  restart() {
    this.#last = new Map();
  }

  take(text) {
    const current = new Map();
    for (const [, name] of text.matchAll(/^# TYPE (\w+) counter$/gm)) {
      for (const { labels, value } of series(text, name)) {
        const id = name + JSON.stringify(labels);
        const before = this.#last.get(id);
        current.set(id, value);
        if (value < before) this.violations.push(`${id} dipped from ${before} to ${value}`);
        if (name.startsWith("agent_exporter_")) continue;
        // Any other first value is either lost to `increase()`, or read against the process before.
        if (before === undefined && value !== 0) this.violations.push(`${id} began at ${value}`);
        this.#increases.set(name, this.increase(name) + value - (before ?? 0));
      }
    }
    for (const id of this.#last.keys()) if (!current.has(id)) this.violations.push(`${id} vanished`);
    this.#last = current;
  }

  increase(name) {
    return this.#increases.get(name) ?? 0;
  }
}
