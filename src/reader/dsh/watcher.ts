import { dirname, relative, sep } from "node:path";
import { watch, type FSWatcher } from "chokidar";
import { messageOf } from "../../facts/errors.ts";
import type { Logger } from "../../facts/logger.ts";
import { LOG_NAME } from "./layout.ts";

/** A watch costs memory and a kernel slot, so only the sessions written to last have one. */
const MAX_WATCHED = 256;

export interface WatchOptions {
  root: string;
  /** Whether a scan has met this session folder. Folders that none has met are new, and always watched. */
  isKnown(folder: string): boolean;
  onChange(folder: string): void;
  log: Logger;
}

/** Watches a root's workspaces for new sessions, and recently active sessions for new bytes. */
export class SessionWatcher {
  readonly root: string;
  /** The least recently written first. */
  readonly #active: Set<string>;
  readonly #watcher: FSWatcher;

  constructor({ root, isKnown, onChange, log }: WatchOptions, recent: readonly string[]) {
    this.root = root;
    this.#active = new Set(recent.slice(-MAX_WATCHED));
    const ignored = (path: string): boolean => {
      const [workspace, session, name, deeper] = relative(root, path).split(sep);
      if (workspace === ".segments" || deeper !== undefined) return true;
      if (session === undefined) return false;
      const folder = [root, workspace, session].join(sep);
      return (isKnown(folder) && !this.#active.has(folder)) || (name !== undefined && !LOG_NAME.test(name));
    };
    // The first events name every watched log, which covers what was written before its watch began.
    this.#watcher = watch(root, { ignored, depth: 2, atomic: false, ignorePermissionErrors: true })
      .on("all", (event, path) => {
        if (!event.endsWith("Dir") && relative(root, path).split(sep).length === 3) onChange(dirname(path));
      })
      .once("error", (error) => {
        log.warn(
          `Cannot watch all of ${root} (${messageOf(error)}). The periodic sweep still finds every change.`,
        );
      })
      .on("error", () => undefined);
  }

  /** Watches this session from now on, in place of the one that has been quiet for longest. */
  follow(folder: string): void {
    const watched = this.#active.delete(folder);
    this.#active.add(folder);
    if (!watched) this.#watcher.add(folder);
    for (const quiet of this.#active) {
      if (this.#active.size <= MAX_WATCHED) break;
      this.#active.delete(quiet);
      this.#watcher.unwatch(quiet);
    }
  }

  close(): Promise<void> {
    return this.#watcher.close();
  }
}
