// Each session has a chokidar instance of its own. A shared one keeps a rule for each path that was
// unwatched and a waiter for each that was deleted, and every later event pays for them all.
import { statSync } from "node:fs";
import { basename, dirname, relative, sep } from "node:path";
import { watch, type ChokidarOptions, type FSWatcher } from "chokidar";
import { messageOf } from "../../facts/errors.ts";
import type { Logger } from "../../facts/logger.ts";
import { LOG_NAME } from "./layout.ts";

/** A watch costs memory and a kernel slot. */
const MAX_WATCHED = 256;

export interface WatchOptions {
  root: string;
  /** Whether a scan has met this session folder. Folders that none has met are new, and are followed. */
  isKnown(folder: string): boolean;
  onChange(folder: string): void;
  log: Logger;
}

/** A watch stays with its folder when a restore or a mount puts another at the same path. */
function identityOf(folder: string): string | undefined {
  try {
    const { dev, ino } = statSync(folder, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return undefined;
  }
}

/** Watches a root's workspaces for new sessions, and recently active sessions for new bytes. */
export class SessionWatcher {
  readonly #options: WatchOptions;
  readonly #workspaces: FSWatcher;
  /** By folder, the least recently followed first. */
  readonly #sessions = new Map<string, { identity: string; watcher: FSWatcher }>();
  #rootIdentity: string | undefined;
  #warned = false;

  constructor(options: WatchOptions, recent: readonly string[]) {
    this.#options = options;
    this.#rootIdentity = identityOf(options.root);
    this.#workspaces = this.#watchWorkspaces();
    for (const folder of recent.slice(-MAX_WATCHED)) this.follow(folder);
  }

  /** Whether the root has been away or is another folder now. New sessions then go unnoticed. */
  hasLostRoot(): boolean {
    return this.#rootIdentity === undefined || this.#rootIdentity !== identityOf(this.#options.root);
  }

  /** Watches this session from now on, in place of the one that has been quiet for longest. */
  follow(folder: string): void {
    const identity = identityOf(folder);
    if (this.#sessions.get(folder)?.identity !== identity) this.#drop(folder);
    if (identity === undefined) return;
    const session = this.#sessions.get(folder) ?? { identity, watcher: this.#watchSession(folder) };
    this.#sessions.delete(folder);
    this.#sessions.set(folder, session);
    const [quietest = folder] = this.#sessions.keys();
    if (this.#sessions.size > MAX_WATCHED) this.#drop(quietest);
  }

  async close(): Promise<void> {
    const sessions = Array.from(this.#sessions.values(), ({ watcher }) => watcher);
    await Promise.all([this.#workspaces, ...sessions].map((watcher) => watcher.close()));
  }

  #watchWorkspaces(): FSWatcher {
    const { root, isKnown, onChange } = this.#options;
    const isSession = (path: string): boolean => relative(root, path).split(sep).length === 2;
    const ignored = (path: string): boolean =>
      isSession(path) ? isKnown(path) : relative(root, path) === ".segments";
    return this.#watch(root, { ignored, depth: 1 })
      .on("addDir", (path) => {
        if (!isSession(path)) return;
        this.follow(path);
        // In a burst of new sessions, this one may lose its watch before that has named its log.
        onChange(path);
      })
      .on("unlinkDir", (path) => {
        if (path === root) this.#rootIdentity = undefined;
      });
  }

  /** The first event names the log, which covers what was written before the watch began. */
  #watchSession(folder: string): FSWatcher {
    const ignored = (path: string): boolean => dirname(path) === folder && !LOG_NAME.test(basename(path));
    return this.#watch(folder, { ignored, depth: 0 })
      .on("all", (event, path) => {
        if (path !== folder) this.#options.onChange(folder);
        else if (event === "unlinkDir") this.#drop(folder);
      })
      .on("ready", () => {
        if (identityOf(folder) === undefined) this.#drop(folder);
      });
  }

  #watch(path: string, options: ChokidarOptions): FSWatcher {
    const watcher = watch(path, { ...options, atomic: false, ignorePermissionErrors: true });
    return watcher.on("error", (error) => this.#warn(error));
  }

  #drop(folder: string): void {
    const session = this.#sessions.get(folder);
    this.#sessions.delete(folder);
    session?.watcher.close().catch((error: unknown) => this.#warn(error));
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
