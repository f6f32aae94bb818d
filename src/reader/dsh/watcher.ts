import { dirname, relative, sep } from "node:path";
import { watch, type FSWatcher } from "chokidar";
import { messageOf } from "../../facts/errors.ts";
import type { Logger } from "../../facts/logger.ts";
import { LOG_NAME } from "./layout.ts";

/** A watch costs memory and a kernel slot, so past the larger number only the sessions written to last keep theirs. */
const KEPT_WATCHED = 256;
const MAX_WATCHED = 384;

export interface WatchOptions {
  root: string;
  /** Whether a scan has met this session folder. Folders that none has met are new, and always watched. */
  isKnown(folder: string): boolean;
  onChange(folder: string): void;
  log: Logger;
}

/** Watches a root's workspaces for new sessions, and recently active sessions for new bytes. */
export class SessionWatcher {
  readonly #options: WatchOptions;
  /** The least recently written first. */
  #active: Set<string>;
  #watcher: FSWatcher;
  #warned = false;

  constructor(options: WatchOptions, recent: readonly string[]) {
    this.#options = options;
    this.#active = new Set(recent.slice(-KEPT_WATCHED));
    this.#watcher = this.#open();
  }

  /** Watches this session from now on, in place of those that have been quiet for longest. */
  follow(folder: string): void {
    const watched = this.#active.delete(folder);
    this.#active.add(folder);
    if (this.#active.size > MAX_WATCHED) this.#dropQuiet();
    else if (!watched) this.#watcher.add(folder);
  }

  close(): Promise<void> {
    return this.#watcher.close();
  }

  /** Starts a new watcher: chokidar's `unwatch` leaves a rule behind for good, and tests every event against each. */
  #dropQuiet(): void {
    this.#watcher.close().catch((error: unknown) => this.#warn(error));
    this.#active = new Set([...this.#active].slice(-KEPT_WATCHED));
    this.#watcher = this.#open();
  }

  /** The first events name every watched log, which covers what was written before its watch began. */
  #open(): FSWatcher {
    const { root, isKnown, onChange } = this.#options;
    const ignored = (path: string): boolean => {
      const [workspace, session, name, deeper] = relative(root, path).split(sep);
      if (workspace === ".segments" || deeper !== undefined) return true;
      if (session === undefined) return false;
      const folder = [root, workspace, session].join(sep);
      return (isKnown(folder) && !this.#active.has(folder)) || (name !== undefined && !LOG_NAME.test(name));
    };
    return watch(root, { ignored, depth: 2, atomic: false, ignorePermissionErrors: true })
      .on("all", (event, path) => {
        if (!event.endsWith("Dir") && relative(root, path).split(sep).length === 3) onChange(dirname(path));
      })
      .on("error", (error) => this.#warn(error));
  }

  #warn(error: unknown): void {
    if (this.#warned) return;
    this.#warned = true;
    const { root, log } = this.#options;
    log.warn(
      `Cannot watch all of ${root} (${messageOf(error)}). The periodic sweep still finds every change.`,
    );
  }
}
