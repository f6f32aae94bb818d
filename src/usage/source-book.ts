import type { InstallFact, SnapshotFact, TurnFact } from "../facts/facts.ts";
import type { SessionRecord } from "../ledger/records.ts";
import type { Changes } from "../ledger/writer.ts";
import type { Account } from "./account.ts";
import type { Counted, Counters } from "./counters.ts";
import { Families } from "./families.ts";
import type { Poster } from "./poster.ts";

/** Keeps one source's accounts in step with the ledger. */
export class SourceBook {
  readonly families: Families;
  readonly installs = new Map<string | null, InstallFact>();
  readonly #source: string;
  readonly #poster: Poster;
  /** For each turn with snapshots, its shares as last derived. Counters take the difference. */
  readonly #shares = new WeakMap<SnapshotFact[], Counted[]>();

  constructor(source: string, poster: Poster) {
    this.families = new Families(source);
    this.#source = source;
    this.#poster = poster;
  }

  /** Takes a session as the ledger has it. Its shares wait for `shareAll`, as they involve other sessions. */
  restore({ session, turns, calls, snapshots }: SessionRecord): Account {
    const account = this.families.put(session);
    account.rollups = [];
    account.recent = [];
    account.turns = account.snapshots = undefined;
    for (const turn of turns) addTurn(account, turn);
    for (const call of calls) this.#poster.postCall(account, call);
    for (const snapshot of snapshots) addSnapshot(account, snapshot);
    return account;
  }

  shareAll(root: Account): void {
    for (const turn of root.snapshots?.keys() ?? []) this.#share(root, turn);
  }

  /** Takes sessions again as the ledger has them, in place of what was booked for them. */
  replace(records: readonly SessionRecord[]): void {
    const roots = records
      .map((record) => this.restore(record))
      .map(
        (account) => (account.fact.parent !== null && this.families.account(account.fact.parent)) || account,
      );
    for (const root of new Set(roots)) this.shareAll(root);
  }

  apply(changes: Changes, counters: Counters | undefined): void {
    for (const install of changes.installs) {
      this.installs.set(install.id, install);
      for (const { fact } of this.families.accounts()) {
        if (fact.install === install.id) this.shareAll(this.#touch(fact.id));
      }
    }

    const toShare = new Map<Account, Set<string>>();
    const reshare = (root: Account | undefined, turn: string | null): void => {
      if (root && turn !== null) toShare.set(root, (toShare.get(root) ?? new Set<string>()).add(turn));
    };
    for (const session of changes.sessions) this.families.put(session);
    for (const { parent, turn } of changes.sessions)
      if (parent !== null) reshare(this.families.account(parent), turn);
    for (const turn of changes.turns) addTurn(this.#touch(turn.session), turn);
    for (const call of changes.calls) {
      const counted = this.#poster.postCall(this.#touch(call.session), call);
      if (counted) counters?.addCall(this.#source, counted);
    }
    for (const snapshot of changes.snapshots) {
      const root = this.#touch(snapshot.session);
      addSnapshot(root, snapshot);
      reshare(root, snapshot.turn);
    }
    for (const [root, turns] of toShare) for (const turn of turns) this.#share(root, turn, counters);
  }

  #touch(id: string): Account {
    const account = this.families.account(id);
    if (!account) throw new Error(`the ledger has a fact of the unknown ${this.#source} session ${id}`);
    this.families.touch(id);
    return account;
  }

  #share(root: Account, turn: string, counters?: Counters): void {
    const snapshots = root.snapshots?.get(turn);
    if (!snapshots) return;
    this.families.touch(root.fact.id);
    const subagents = this.families.childrenOf(root.fact.id).filter(({ fact }) => fact.turn === turn);
    const shares = this.#poster.postShares(root, turn, subagents, this.installs.get(root.fact.install));
    counters?.addGrowth(this.#source, this.#shares.get(snapshots) ?? [], shares);
    this.#shares.set(snapshots, shares);
  }
}

function addTurn(account: Account, turn: TurnFact): void {
  (account.turns ??= new Map()).set(turn.key, turn);
}

function addSnapshot(account: Account, snapshot: SnapshotFact): void {
  const snapshots = (account.snapshots ??= new Map<string, SnapshotFact[]>()).get(snapshot.turn);
  if (snapshots) snapshots.push(snapshot);
  else account.snapshots.set(snapshot.turn, [snapshot]);
}
